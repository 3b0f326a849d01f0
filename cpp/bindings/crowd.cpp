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

// Zeros in padded rows. numpy allocates them, in huge pages, which random reads need.
template <class T>
class LabelRows {
 public:
  LabelRows(Index rows, Index labels)
      : labels_(labels),
        memory_(rows * crowd::padded_labels<T>(labels) + Line<T>::kLanes),
        view{align_to_line(memory_.mutable_data()), rows, crowd::padded_labels<T>(labels)} {
    std::fill_n(view.data, view.size(), T(0));
  }
  explicit LabelRows(Matrix<const double> from) : LabelRows(from.rows, from.cols) {
    for (Index i = 0; i < from.rows; ++i) {
      for (Index j = 0; j < from.cols; ++j) view[i][j] = T(from[i][j]);
    }
  }

  py::array_t<T> without_padding() const {
    const Index size = sizeof(T);
    return {{view.rows, labels_}, {view.cols * size, size}, view.data, memory_};
  }

 private:
  Index labels_;
  Array<T> memory_;

 public:
  const Matrix<T> view;
};

// Padded copies of the arrays of a factored table.
template <class T>
struct FactoredParts {
  FactoredParts(const Doubles& by_label, const Doubles& by_voter, const Doubles& agreement,
                Index labels)
      : of_labels(matrix(by_label, labels, labels)),
        of_voters(matrix(by_voter, agreement.size(), labels)),
        of_agreement(Matrix<const double>{agreement.data(), 1, agreement.size()}) {}

  crowd::FactoredTable<T> table() const {
    return {of_labels.view, of_voters.view, of_agreement.view.data};
  }

  const LabelRows<T> of_labels, of_voters, of_agreement;
};

// The value, and the gradient on theta.
template <class Rows, template <class> class Table>
std::pair<double, Doubles> evaluate_votes(const Rows& rows, const crowd::VotedRows& votes,
                                          const Doubles& theta,
                                          const Table<typename Rows::Scalar>& table,
                                          const Table<double>& tallies, int threads) {
  const auto parameters = matrix(theta, -1, rows.features + 1);
  require(votes.rows == rows.rows, "votes have the wrong number of rows");
  Doubles gradient({parameters.rows, parameters.cols});
  const Matrix<double> out = writable(gradient);
  const double value = run(threads, [&](Execution execution) {
    return crowd::evaluate(rows, votes, parameters, table, out, tallies, execution);
  });
  return {value, gradient};
}

Index label_count(const Doubles& theta) {
  require(matrix(theta).rows >= 2, "theta needs two labels");
  return theta.shape(0);
}

// Both return (value, gradient on theta, the parts of the tallies).
py::tuple evaluate_full_votes(py::handle packed, const VoteArrays& arrays, const Doubles& theta,
                              const Doubles& by_pair, int threads) {
  const Index labels = label_count(theta);
  const auto pairs = matrix(by_pair, -1, labels);
  const crowd::VotedRows votes = voted_rows(arrays, pairs.rows / labels, labels);
  const LabelRows<double> tallies(pairs.rows, labels);
  const auto [value, gradient] = with_rows(packed, [&](const auto& rows) {
    using T = typename std::decay_t<decltype(rows)>::Scalar;
    const LabelRows<T> table(pairs);
    return evaluate_votes(rows, votes, theta, crowd::FullTable<T>{table.view, labels},
                          crowd::FullTable<double>{tallies.view, labels}, threads);
  });
  return py::make_tuple(value, gradient, py::make_tuple(tallies.without_padding()));
}

py::tuple evaluate_factored_votes(py::handle packed, const VoteArrays& arrays, const Doubles& theta,
                                  const Doubles& by_label, const Doubles& by_voter,
                                  const Doubles& agreement, int threads) {
  const Index labels = label_count(theta), voters = agreement.size();
  const crowd::VotedRows votes = voted_rows(arrays, voters, labels);
  const LabelRows<double> label_tallies(labels, labels), voter_tallies(voters, labels);
  Doubles agreed(voters);
  std::fill_n(agreed.mutable_data(), voters, 0.0);
  const crowd::FactoredTable<double> tallies{label_tallies.view, voter_tallies.view,
                                             agreed.mutable_data()};
  const auto [value, gradient] = with_rows(packed, [&](const auto& rows) {
    using T = typename std::decay_t<decltype(rows)>::Scalar;
    const FactoredParts<T> parts(by_label, by_voter, agreement, labels);
    return evaluate_votes(rows, votes, theta, parts.table(), tallies, threads);
  });
  return py::make_tuple(
      value, gradient,
      py::make_tuple(label_tallies.without_padding(), voter_tallies.without_padding(), agreed));
}

template <template <class> class Table>
Doubles add_evidence(Doubles logits, const crowd::VotedRows& votes, const Table<double>& table,
                     int threads) {
  const Matrix<double> out = writable(logits);
  require(votes.rows == out.rows, "votes have the wrong number of rows");
  run(threads, [&](Execution execution) { crowd::add_evidence(votes, table, out, execution); });
  return logits;
}

Doubles add_full_evidence(const Doubles& logits, const VoteArrays& arrays, const Doubles& by_pair,
                          int threads) {
  const Index labels = matrix(logits).cols;
  require(labels >= 2, "logits need two labels");
  const LabelRows<double> table(matrix(by_pair, -1, labels));
  return add_evidence(logits, voted_rows(arrays, table.view.rows / labels, labels),
                      crowd::FullTable<double>{table.view, labels}, threads);
}

Doubles add_factored_evidence(const Doubles& logits, const VoteArrays& arrays,
                              const Doubles& by_label, const Doubles& by_voter,
                              const Doubles& agreement, int threads) {
  const Index labels = matrix(logits).cols;
  const FactoredParts<double> parts(by_label, by_voter, agreement, labels);
  return add_evidence(logits, voted_rows(arrays, agreement.size(), labels), parts.table(), threads);
}

}  // namespace

void bind_crowd(py::module_& module) {
  module.def("add_full_evidence", add_full_evidence);
  module.def("add_factored_evidence", add_factored_evidence);
  module.def("evaluate_full_votes", evaluate_full_votes);
  module.def("evaluate_factored_votes", evaluate_factored_votes);
}

}  // namespace steadfit::bindings
