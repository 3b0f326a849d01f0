#include "check.hpp"
#include "steadfit/crowd/likelihood.hpp"

namespace steadfit::tests::voters {

constexpr Index kVoters = 7;

// Some rows have no votes, some are gold, and some have no weight.
struct RandomVotes {
  RandomVotes(Index rows, Index n_labels) {
    std::mt19937 draw(4);
    for (Index i = 0; i < rows; ++i) {
      for (Index left = draw() % 5; left > 0; --left) {
        voters.push_back(std::int32_t(draw() % kVoters));
        labels.push_back(std::int32_t(draw() % n_labels));
      }
      starts.push_back(std::int64_t(labels.size()));
      gold.push_back(draw() % 5 ? -1 : std::int32_t(draw() % n_labels));
      weights.push_back(0.7 * double(draw() % 3));
    }
  }
  crowd::VotedRows view() const {
    return {starts.data(), voters.data(),  labels.data(),
            gold.data(),   weights.data(), Index(gold.size())};
  }

  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> voters, labels, gold;
  std::vector<double> weights;
};

// Enough padded rows for a table of either form, which the two functions below lay out.
template <class T>
struct Entries {
  explicit Entries(Index n_labels, bool random = false)
      : labels(n_labels),
        width(crowd::padded_labels<T>(labels)),
        rows(kVoters * (labels + 2)),
        memory(rows * width) {
    std::fill_n(memory.data(), rows * width, T(0));
    const auto values = gaussian(rows, labels, 5);
    for (Index i = 0; random && i < rows; ++i) {
      for (Index j = 0; j < labels; ++j) part(i, 1)[0][j] = T(values[i][j]);
    }
  }
  Matrix<T> part(Index first, Index count) const {
    return {memory.data() + first * width, count, width};
  }

  Index labels, width, rows;
  Buffer<T> memory;
  std::vector<T> agreement = std::vector<T>(kVoters);
};

const auto full = [](auto& entries) {
  using T = typename decltype(entries.agreement)::value_type;
  return crowd::FullTable<T>{entries.part(0, kVoters * entries.labels), entries.labels};
};

const auto factored = [](auto& entries) {
  using T = typename decltype(entries.agreement)::value_type;
  return crowd::FactoredTable<T>{entries.part(0, entries.labels),
                                 entries.part(entries.labels, kVoters), entries.agreement.data()};
};

double evidence(const crowd::FullTable<double>& table, crowd::Vote vote, Index truth) {
  return table.by_pair[vote.voter * table.labels + vote.label][truth];
}

double evidence(const crowd::FactoredTable<double>& table, crowd::Vote vote, Index truth) {
  return table.by_label[vote.label][truth] + table.by_voter[vote.voter][truth] +
         (vote.label == truth ? table.agreement[vote.voter] : 0);
}

template <class VoteTable>
double plain_value(const Table<double>& x, crowd::VotedRows votes, const Table<double>& theta,
                   const VoteTable& table) {
  double value = 0;
  for (Index i = 0; i < x.rows; ++i) {
    double total = 0, joint = 0;
    for (Index z = 0; z < theta.rows; ++z) {
      double logit = theta[z][x.cols];
      for (Index f = 0; f < x.cols; ++f) logit += theta[z][f] * x[i][f];
      total += std::exp(logit);
      for (Index entry = votes.starts[i]; entry < votes.starts[i + 1]; ++entry) {
        logit += evidence(table, votes[entry], z);
      }
      if (votes.gold[i] < 0 || votes.gold[i] == z) joint += std::exp(logit);
    }
    value -= votes.weights[i] * std::log(joint / total);
  }
  return value;
}

template <class T>
Entries<T> random_entries(Index labels) {
  Entries<T> entries(labels, true);
  for (Index a = 0; a < kVoters; ++a) entries.agreement[a] = T(0.25) * T(a);
  return entries;
}

template <class T, class Form>
void check_likelihood(Form form, Index labels, double tolerance) {
  const Index n = 83, features = 4;
  const auto x = gaussian(n, features, 1);
  auto theta = gaussian(labels, features + 1, 2);
  const RandomVotes votes(n, labels);
  auto table = random_entries<T>(labels);
  Entries<double> tallies(labels);
  Table<double> gradient{labels, features + 1};
  const double value =
      crowd::evaluate(ldl::PackedRows<T>(x.view()).view(), votes.view(), theta.view(), form(table),
                      gradient.writable(), form(tallies));

  auto exact = random_entries<double>(labels);
  const auto plain = [&] { return plain_value(x, votes.view(), theta, form(exact)); };
  const auto slope = [&](double& parameter) {
    parameter += 1e-5;
    const double above = plain();
    parameter -= 2e-5;
    const double below = plain();
    parameter += 1e-5;
    return (above - below) / 2e-5;
  };
  CHECK_CLOSE(value, plain(), tolerance);
  for (Index e = 0; e < labels * theta.cols; e += 3) {
    CHECK_CLOSE(gradient[0][e], slope(theta[0][e]), tolerance);
  }
  for (Index row = 0; row < exact.rows; row += 2) {
    const Index truth = row % labels;
    CHECK_CLOSE(-tallies.part(row, 1)[0][truth], slope(exact.part(row, 1)[0][truth]), tolerance);
  }
  for (Index a = 0; a < kVoters; ++a) {
    CHECK_CLOSE(-tallies.agreement[a], slope(exact.agreement[a]), tolerance);
  }
}

TEST(the_likelihood_matches_plain_loops_and_finite_differences) {
  for (const Index labels : {2, 10, 37}) {
    check_likelihood<double>(full, labels, 1e-7);
    check_likelihood<double>(factored, labels, 1e-7);
    check_likelihood<float>(full, labels, 2e-4);
    check_likelihood<float>(factored, labels, 2e-4);
  }
}

TEST(the_likelihood_does_not_depend_on_the_threads) {
  const Index n = 30000, features = 20, labels = 10;
  const ldl::PackedRows<double> rows(gaussian(n, features, 1).view());
  const auto theta = gaussian(labels, features + 1, 2);
  const RandomVotes votes(n, labels);
  auto table = random_entries<double>(labels);
  const auto results = [&](int threads) {
    Entries<double> tallies(labels);
    Table<double> gradient{labels, features + 1};
    const double value = crowd::evaluate(rows.view(), votes.view(), theta.view(), full(table),
                                         gradient.writable(), full(tallies), {threads});
    std::vector<double> all = gradient.entries;
    all.push_back(value);
    std::copy_n(tallies.memory.data(), tallies.rows * tallies.width, std::back_inserter(all));
    return all;
  };
  CHECK(results(1) == results(3));
}

}  // namespace steadfit::tests::voters
