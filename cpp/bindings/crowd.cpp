#include <optional>

#include "arrays.hpp"
#include "steadfit/crowd/posterior.hpp"

namespace steadfit::bindings {
namespace {

// The tuples of _backend/types/crowd.py.
using ItemArrays = std::tuple<Starts, Ids, Ids>;
using VoterArrays = std::tuple<Starts, Ids>;
using ConfusionArrays = std::tuple<Doubles, Doubles, Doubles, Ids, Doubles>;
using PriorArrays = std::tuple<Doubles, double, Doubles, Doubles, Doubles>;
using DoubtArrays = std::tuple<Doubles, double, double, double>;
using BeliefArrays =
    std::tuple<ConfusionArrays, Doubles, Doubles, std::optional<DoubtArrays>, double>;

crowd::VotesByItem by_item(const ItemArrays& arrays) {
  const auto& [starts, voters, labels] = arrays;
  require(starts.size() > 0, "a vector has the wrong length");
  return {starts.data(), voters.data(), vector(labels, voters.size()), starts.size() - 1,
          voters.size()};
}

crowd::VotesByVoter by_voter(const VoterArrays& arrays, Index labels) {
  const auto& [starts, items] = arrays;
  require(labels > 0 && starts.size() > 0 && (starts.size() - 1) % labels == 0,
          "a vector has the wrong length");
  return {starts.data(), items.data(), (starts.size() - 1) / labels, labels, items.size()};
}

crowd::Confusions<const double> confusions(const ConfusionArrays& arrays, Index voters, Index m) {
  const auto& [shared, attention, guess, own_of, own] = arrays;
  require(own.ndim() == 3 && own.shape(1) == m && own.shape(2) == m,
          "a matrix has the wrong shape");
  const std::int32_t* places = vector(own_of, voters);
  std::int32_t n_own = 0;
  for (Index a = 0; a < voters; ++a) {
    require(places[a] < 0 || places[a] == n_own++, "own matrices are not in the voters' order");
  }
  require(n_own == own.shape(0), "own matrices are not in the voters' order");
  return {matrix(shared, m, m),
          vector(attention, voters),
          matrix(guess, voters, m),
          places,
          {own.data(), n_own * m, m}};
}

py::tuple sort_by_voter(const ItemArrays& arrays, Index voters, Index labels, int threads) {
  const crowd::VotesByItem votes = by_item(arrays);
  require(
      voters >= 0 && labels >= 0 && votes.starts[0] == 0 && votes.starts[votes.items] == votes.size,
      "the votes are not in order");
  Starts starts(voters * labels + 1);
  Ids items(votes.size);
  std::int64_t* starts_out = starts.mutable_data();
  std::int32_t* items_out = items.mutable_data();
  run(threads, [&](Execution execution) {
    crowd::sort_by_voter(votes, voters, labels, starts_out, items_out, execution);
  });
  return py::make_tuple(starts, items);
}

py::tuple count_votes(const ItemArrays& arrays, const Doubles& voter_weights, Index labels,
                      int threads) {
  const crowd::VotesByItem votes = by_item(arrays);
  Doubles counts({votes.items, labels}), totals(votes.items);
  Ids top(votes.items);
  const Matrix<double> counts_out = writable(counts);
  double* totals_out = totals.mutable_data();
  std::int32_t* top_out = top.mutable_data();
  run(threads, [&](Execution execution) {
    crowd::count_votes(votes, voter_weights.data(), voter_weights.size(), counts_out, totals_out,
                       top_out, execution);
  });
  return py::make_tuple(counts, totals, top);
}

py::tuple sum_by_voter(const VoterArrays& arrays, const Doubles& values, const Doubles& weights,
                       int threads) {
  const auto rows = matrix(values);
  const crowd::VotesByVoter votes = by_voter(arrays, rows.cols);
  const double* item_weights = vector(weights, rows.rows);
  Doubles by_label({votes.voters, rows.cols}), seen({votes.voters, rows.cols});
  Doubles agreed(votes.voters);
  const crowd::VoterSums out{writable(by_label), writable(seen), agreed.mutable_data()};
  run(threads,
      [&](Execution execution) { crowd::sum_by_voter(votes, rows, item_weights, out, execution); });
  return py::make_tuple(by_label, seen, agreed);
}

py::tuple update_confusions(const VoterArrays& arrays, const Doubles& posterior,
                            const ConfusionArrays& last_arrays, const PriorArrays& prior_arrays,
                            int threads) {
  const auto rows = matrix(posterior);
  const crowd::VotesByVoter votes = by_voter(arrays, rows.cols);
  const Index v = votes.voters, m = rows.cols;
  const auto last = confusions(last_arrays, v, m);
  const auto& [usual, attention_votes, guesses, own_weight, shared_weight] = prior_arrays;
  const crowd::VoterPriors priors{vector(usual, v), attention_votes, vector(guesses, m),
                                  vector(own_weight, v), vector(shared_weight, v)};
  Doubles shared({m, m}), attention(v), guess({v, m}), own({last.own.rows / m, m, m});
  const crowd::Confusions<double> next{writable(shared),
                                       attention.mutable_data(),
                                       writable(guess),
                                       last.own_of,
                                       {own.mutable_data(), last.own.rows, m}};
  run(threads, [&](Execution execution) {
    crowd::update_confusions(votes, rows, last, priors, next, execution);
  });
  return py::make_tuple(shared, attention, guess, std::get<3>(last_arrays), own);
}

py::tuple update_posterior(py::array_t<double, py::array::c_style> posterior,
                           const ItemArrays& arrays, const BeliefArrays& belief_arrays,
                           const std::optional<Doubles>& offsets, const std::optional<Ids>& gold,
                           const std::optional<Doubles>& weights, bool has_earlier, int threads) {
  const crowd::VotesByItem votes = by_item(arrays);
  const auto& [confusion_arrays, caseload, prior, doubts, trust] = belief_arrays;
  const Index n = votes.items, v = matrix(caseload).rows, m = caseload.shape(1);
  require(m > 0 && posterior.ndim() == 2 && posterior.shape(0) == n && posterior.shape(1) == m,
          "a matrix has the wrong shape");
  crowd::Beliefs beliefs{
      confusions(confusion_arrays, v, m), matrix(caseload), vector(prior, m), {}, trust};
  if (doubts) {
    const auto& [voter_weights, correlation, dissent, blend] = *doubts;
    beliefs.doubts = crowd::Doubts{vector(voter_weights, v), correlation, dissent, blend};
  }
  const crowd::ItemFacts facts{offsets ? matrix(*offsets, n, m).data : nullptr,
                               gold ? vector(*gold, n) : nullptr,
                               weights ? vector(*weights, n) : nullptr, has_earlier};
  const Matrix<double> out{posterior.mutable_data(), n, m};
  const crowd::PosteriorSums sums = run(threads, [&](Execution execution) {
    return crowd::update_posterior(votes, beliefs, facts, out, execution);
  });
  return py::make_tuple(sums.log_likelihood, sums.change, Doubles(m, sums.totals.data()));
}

}  // namespace

void bind_crowd(py::module_& module) {
  module.def("sort_by_voter", sort_by_voter);
  module.def("count_votes", count_votes);
  module.def("sum_by_voter", sum_by_voter);
  module.def("update_confusions", update_confusions);
  // The posterior is written in place, so a converted copy of it would be a silent fault.
  module.def("update_posterior", update_posterior, py::arg("posterior").noconvert(),
             py::arg("votes"), py::arg("beliefs"), py::arg("offsets"), py::arg("gold"),
             py::arg("weights"), py::arg("has_earlier"), py::arg("threads"));
}

}  // namespace steadfit::bindings
