#include "packed.hpp"
#include "steadfit/crowd/likelihood.hpp"

namespace steadfit::bindings {
namespace {

// (starts, voters, labels, gold, weights)
using VoteArrays = std::tuple<Starts, Ids, Ids, Ids, Doubles>;

bool all_within(const Ids& ids, RowId low, Index end) {
  const Eigen::Map<const Eigen::Array<RowId, Eigen::Dynamic, 1>> values(ids.data(), ids.size());
  return ids.size() == 0 || (values.minCoeff() >= low && values.maxCoeff() < end);
}

crowd::VotedRows voted_rows(const VoteArrays& arrays, Index n_voters, Index n_labels) {
  const auto& [starts, voters, labels, gold, weights] = arrays;
  const Index rows = weights.size();
  const std::int64_t* first = vector(starts, rows + 1);
  require(first[0] == 0 && std::is_sorted(first, first + rows + 1), "votes are not in row order");
  require(all_within(voters, 0, n_voters) && all_within(labels, 0, n_labels) &&
              all_within(gold, -1, n_labels),
          "a vote is outside the table");
  return {first,
          vector(voters, first[rows]),
          vector(labels, first[rows]),
          vector(gold, rows),
          weights.data(),
          rows};
}

Doubles copy_of(const crowd::LabelRows& rows) {
  const Matrix<const double> view = rows.view();
  return Doubles({view.rows, view.cols}, view.data);
}

py::tuple as_arrays(const crowd::FullTable& table) {
  return py::make_tuple(copy_of(table.by_pair));
}

py::tuple as_arrays(const crowd::FactoredTable& table) {
  return py::make_tuple(copy_of(table.by_label), copy_of(table.by_voter),
                        Doubles(Index(table.agreement.size()), table.agreement.data()));
}

// (value, gradient on theta, the parts of the tallies)
template <class Table>
py::tuple evaluate_votes(py::handle packed, const VoteArrays& arrays, const Doubles& theta,
                         const Table& table, Index n_voters, int threads) {
  return with_rows(packed, [&](const auto& rows) -> py::tuple {
    const auto parameters = matrix(theta, -1, rows.features + 1);
    const crowd::VotedRows votes = voted_rows(arrays, n_voters, parameters.rows);
    require(votes.rows == rows.rows && parameters.rows >= 2, "votes have the wrong shape");
    Doubles gradient({parameters.rows, parameters.cols});
    const Matrix<double> out = writable(gradient);
    Table tallies = table.zeros();
    const double value = run(threads, [&](Execution execution) {
      return crowd::evaluate(rows, votes, parameters, table, out, tallies, execution);
    });
    return py::make_tuple(value, gradient, as_arrays(tallies));
  });
}

py::tuple evaluate_full(py::handle packed, const VoteArrays& votes, const Doubles& theta,
                        const Doubles& by_pair, int threads) {
  const Index labels = matrix(theta).rows;
  require(labels > 0, "theta has no rows");
  const auto pairs = matrix(by_pair, -1, labels);
  const crowd::FullTable table{crowd::LabelRows(pairs)};
  return evaluate_votes(packed, votes, theta, table, pairs.rows / labels, threads);
}

py::tuple evaluate_factored(py::handle packed, const VoteArrays& votes, const Doubles& theta,
                            const Doubles& by_label, const Doubles& by_voter,
                            const Doubles& agreement, int threads) {
  const Index labels = matrix(theta).rows, voters = agreement.size();
  const crowd::FactoredTable table{crowd::LabelRows(matrix(by_label, labels, labels)),
                                   crowd::LabelRows(matrix(by_voter, voters, labels)),
                                   {agreement.data(), agreement.data() + voters}};
  return evaluate_votes(packed, votes, theta, table, voters, threads);
}

}  // namespace

void bind_crowd(py::module_& module) {
  module.def("evaluate_full_votes", evaluate_full);
  module.def("evaluate_factored_votes", evaluate_factored);
}

}  // namespace steadfit::bindings
