// EM for the mixture of true rows.
#pragma once

#include "steadfit/cleaning/mixture.hpp"

namespace steadfit::cleaning {

struct TrainingRows {
  const Scaled* numbers;      // rows x p; NaN where a number is missing or wrong
  Matrix<const RowId> terms;  // rows x categories; negative where the level is not known
};

// Each component is drawn towards the one regression that fits all the rows, by so many rows.
struct Shrinkage {
  int components;      // the other lanes stay empty
  double common_rows;  // draw that regression's effects towards 0
  double effect_rows;
  double covariance_rows, covariance_share;  // towards this share of its covariance
  double level_rows;
};

namespace detail {

constexpr double kEmptyLane = -1e4;  // its log share

// The lower triangle of a symmetric matrix, row by row.
struct Triangle {
  Index order;
  LaneVector entries;

  explicit Triangle(Index size) : order(size), entries(size * (size + 1) / 2, 0.0) {}
  Lanes* operator[](Index a) { return entries.data() + a * (a + 1) / 2; }
};

// With v = (1, the levels' dummies, the numbers) and u a row's Student weight.
struct Moments {
  Triangle products;  // each component's sum of E[u v v']
  LaneVector counts;  // and of the terms, without u

  explicit Moments(const Mixture& m) : products(m.terms() + m.p), counts(m.terms(), 0.0) {}

  void add(const Moments& other) {
    for (std::size_t at = 0; at < counts.size(); ++at) counts[at] += other.counts[at];
    for (std::size_t at = 0; at < products.entries.size(); ++at) {
      products.entries[at] += other.products.entries[at];
    }
  }
};

// Sums the rows four at a time, so that the products of their numbers are read and written once.
inline Moments sum_rows(const TrainingRows& rows, const Mixture& mixture, Index begin, Index end) {
  constexpr Index kTogether = 4;
  const Index p = mixture.p, terms = mixture.terms();
  Moments sums(mixture);
  RowState row(mixture);
  LaneVector values(p * kTogether, 0.0), weights(kTogether);
  for (Index first = begin; first < end; first += kTogether) {
    std::fill(weights.begin(), weights.end(), 0.0);
    for (Index slot = 0; slot < std::min(kTogether, end - first); ++slot) {
      const Scaled* cells = rows.numbers + (first + slot) * p;
      row.set([=](Index j) { return !std::isnan(cells[j].mean[0]); },
              [=](Index j, int s) { return cells[j].mean[s]; }, rows.terms[first + slot]);
      const Lanes roots = inverse_root(row.with_dof(row.distance));
      const Lanes share = row.posterior(relative_exp(row.log_prior), roots, row.n_in);
      const Lanes weight = weights[slot] = share * roots * roots * double(mixture.dof + row.n_in);
      for (Index k = 0; k < row.n_in; ++k) {
        const Index j = row.in[k];
        sums.products[terms + j][terms + j] +=
            weight * by_scale([=](int s) { return cells[j].variance[s]; });
      }
      for (Index a = 0; a < row.n_out; ++a) {
        row.values[row.out[a]] = row.centre(a);
        for (Index b = 0; b <= a; ++b) {
          sums.products[terms + row.out[a]][terms + row.out[b]] += share * row.covariance(a, b);
        }
      }
      for (std::size_t a = 0; a < row.active.size(); ++a) {
        sums.counts[row.active[a]] += share;
        for (std::size_t b = 0; b <= a; ++b) sums.products[row.active[a]][row.active[b]] += weight;
      }
      for (Index j = 0; j < p; ++j) {
        const Lanes weighted = weight * (values[j * kTogether + slot] = row.values[j]);
        Lanes* const to = sums.products[terms + j];
        for (const Index term : row.active) to[term] += weighted;
      }
    }
    for (Index j = 0; j < p; ++j) {
      const Lanes* own = &values[j * kTogether];
      const Lanes a = own[0] * weights[0], b = own[1] * weights[1];
      const Lanes c = own[2] * weights[2], d = own[3] * weights[3];
      Lanes* const to = sums.products[terms + j] + terms;
      for (Index k = 0; k <= j; ++k) {
        const Lanes* v = &values[k * kTogether];
        to[k] = mul_add(a, v[0], mul_add(b, v[1], mul_add(c, v[2], mul_add(d, v[3], to[k]))));
      }
    }
  }
  return sums;
}

// Cholesky's factorisation of the first `count` columns, with the inverses of its diagonal. The
// rest of the matrix becomes what those columns leave unexplained.
inline void eliminate(Triangle& m, Index count) {
  for (Index a = 0; a < m.order; ++a) {
    for (Index b = 0; b <= a; ++b) {
      const Lanes *row = m[a], *other = m[b];
      Lanes total = row[b];
      for (Index k = 0; k < std::min(b, count); ++k) total = total - row[k] * other[k];
      m[a][b] = b >= count ? total : a == b ? inverse_root(total) : total * other[b];
    }
  }
}

// Ridge regression of the numbers on the terms, whose `coefficients` come in as the target. The
// penalty is left in the residuals' scatter, where it makes up for what they overfit.
inline Triangle regress(Triangle m, Index terms, double rows, LaneVector& coefficients) {
  const Index p = m.order - terms;
  for (Index t = 0; t < terms; ++t) {
    const double ridge = t == 0 ? 0.01 : rows;
    const Lanes* target = coefficients.data() + t * p;
    m[t][t] += ridge;
    for (Index j = 0; j < p; ++j) {
      const Lanes pull = target[j] * ridge;
      m[terms + j][t] += pull;
      for (Index k = 0; k <= j; ++k) m[terms + j][terms + k] += pull * target[k];
    }
  }
  eliminate(m, terms);
  Triangle scatter(p);
  for (Index j = 0; j < p; ++j) {
    Lanes* const rest = m[terms + j];
    for (Index t = terms - 1; t >= 0; --t) {
      const Lanes value = coefficients[t * p + j] = rest[t] * m[t][t];
      for (Index k = 0; k < t; ++k) rest[k] = rest[k] - value * m[t][k];
    }
    std::copy_n(rest + terms, j + 1, scatter[j]);
  }
  return scatter;
}

// Writes the whole inverse, and returns half its log determinant.
inline Lanes invert(Triangle m, LaneVector& inverse) {
  const Index p = m.order;
  eliminate(m, p);
  Lanes half_log_determinant = 0.0;
  for (Index a = 0; a < p; ++a) {
    half_log_determinant += logarithm(m[a][a]);
    for (Index b = 0; b < a; ++b) {
      Lanes total = 0.0;
      for (Index k = b; k < a; ++k) total = total - m[a][k] * m[k][b];
      m[a][b] = total * m[a][a];
    }
  }
  for (Index a = 0; a < p; ++a) {
    for (Index b = 0; b <= a; ++b) {
      Lanes total = 0.0;
      for (Index k = a; k < p; ++k) total = mul_add(m[k][a], m[k][b], total);
      inverse[a * p + b] = inverse[b * p + a] = total;
    }
  }
  return half_log_determinant;
}

inline void update_levels(const LaneVector& counts, double prior_rows, Mixture& mixture) {
  for (Index c = 0; c < mixture.categories; ++c) {
    const Index first = mixture.first_terms[c], end = mixture.first_terms[c + 1];
    Lanes own = 0.0;
    for (Index t = first; t < end; ++t) own += counts[t];
    const Lanes pull = Lanes(prior_rows) / (sums_by_scale(own) + 0.5 * double(end - first));
    for (Index t = first; t < end; ++t) {
      const Lanes count = mul_add(pull, sums_by_scale(counts[t]) + 0.5, counts[t]);
      mixture.log_shares[t] = logarithm(count / (own + prior_rows));
    }
  }
}

inline void maximise(Moments sums, const Shrinkage& shrinkage, Mixture& mixture) {
  constexpr double kLeastVariance = 1e-7;
  const Index p = mixture.p, terms = mixture.terms();
  Triangle pooled = sums.products;
  for (Lanes& entry : pooled.entries) entry = sums_by_scale(entry);
  const Lanes per_row = Lanes(1.0) / pooled[0][0], size = sums.products[0][0];
  std::fill(mixture.coefficients.begin(), mixture.coefficients.end(), 0.0);
  Triangle common = regress(std::move(pooled), terms, shrinkage.common_rows, mixture.coefficients);
  for (Lanes& entry : common.entries) entry = entry * per_row;
  for (Index j = 0; j < p; ++j) common[j][j] += kLeastVariance;
  // Few rows make the conditional variances too small.
  invert(common, mixture.precision);
  for (Index j = 0; j < p; ++j) {
    common[j][j] += per_row * double(p + terms) / mixture.precision[j * p + j];
  }

  Triangle own =
      regress(std::move(sums.products), terms, shrinkage.effect_rows, mixture.coefficients);
  const Lanes scale = Lanes(1.0) / (size + shrinkage.covariance_rows);
  const double pull = shrinkage.covariance_rows * shrinkage.covariance_share;
  for (std::size_t at = 0; at < own.entries.size(); ++at) {
    own.entries[at] = mul_add(common.entries[at], pull, own.entries[at]) * scale;
  }
  double shares[kLanes];
  (logarithm(sums.counts[0] + 1.0) + invert(std::move(own), mixture.precision)).store(shares);
  for (int lane = 0; lane < kLanes; ++lane) {
    if (lane % kComponents >= shrinkage.components) shares[lane] = kEmptyLane;
  }
  mixture.log_shares[0] = Lanes::load(shares);
  update_levels(sums.counts, shrinkage.level_rows, mixture);
}

}  // namespace detail

// Rounds of EM.
inline void improve_mixture(const TrainingRows& rows, const Shrinkage& shrinkage, int rounds,
                            Mixture& mixture, Execution execution) {
  const Index n = rows.terms.rows, p = mixture.p, size = p + mixture.categories;
  const double work = 2.0 * kLanes * (size * size + 150);
  // Clearing and adding a block's sums costs as much as a few rows for each term.
  const Index block = std::max(block_rows(work), 8 * mixture.terms());
  for (int round = 0; round < rounds; ++round) {
    detail::Moments total(mixture);
    parallel_reduce(
        execution, n, block, n * work,
        [&](Index begin, Index end) { return detail::sum_rows(rows, mixture, begin, end); },
        [&](const detail::Moments& sums) { total.add(sums); });
    detail::maximise(std::move(total), shrinkage, mixture);
    if (execution.poll) execution.poll();
  }
}

}  // namespace steadfit::cleaning
