// True rows: on each scale, a mixture of Student regressions of the numbers on the categories.
#pragma once

#include "steadfit/cleaning/scales.hpp"

namespace steadfit::cleaning {

// Term 0 is the intercept, and the others are the levels of all categories.
struct Mixture {
  LaneVector log_shares;     // terms: of the component (with half the log determinant of its
                             // precision), then of each level within it
  LaneVector coefficients;   // terms x p
  LaneVector precision;      // p x p
  const RowId* first_terms;  // of each category, and then the number of terms
  Index p, categories;
  int dof;

  Index terms() const { return first_terms[categories]; }
  const Lanes* effects(Index term) const { return coefficients.data() + term * p; }
};

namespace detail {

// out = P v, where v is zero but for the listed entries. Four sums hide each other's latency.
inline void multiply_listed(const Lanes* matrix, const Lanes* v, const Index* listed, Index count,
                            Index p, Lanes* out) {
  for (Index a = 0; a < p; a += 4) {
    const Index b = std::min(a + 1, p - 1), c = std::min(a + 2, p - 1), d = std::min(a + 3, p - 1);
    Lanes at_a = 0.0, at_b = 0.0, at_c = 0.0, at_d = 0.0;
    for (Index k = 0; k < count; ++k) {
      const Lanes *row = matrix + listed[k] * p, value = v[listed[k]];
      at_a = mul_add(row[a], value, at_a), at_b = mul_add(row[b], value, at_b);
      at_c = mul_add(row[c], value, at_c), at_d = mul_add(row[d], value, at_d);
    }
    out[a] = at_a, out[b] = at_b, out[c] = at_c, out[d] = at_d;
  }
}

// One row under a mixture, with the numbers that are out integrated away from the precision P.
// A row with m of them costs p^2 + m^3 / 3, and nothing is ever inverted whole.
class RowState {
 public:
  explicit RowState(const Mixture& mixture)
      : p(mixture.p),
        in(p + 1),
        out(p + 1),
        values(p),
        gradient(p),
        whitened(p),
        mixture_(mixture),
        inverse_(p * p),
        scratch_(p) {}

  // is_in(j) says whether number j is trusted, and mean(j, scale) gives it. A negative term, which
  // is a level that is not known, adds nothing to the means.
  template <class IsIn, class Mean>
  void set(IsIn&& is_in, Mean&& mean, const RowId* row_terms) {
    terms = row_terms;
    n_in = n_out = 0;
    for (Index j = 0; j < p; ++j) {  // without branches, which would be mispredicted at every hole
      in[n_in] = out[n_out] = j;
      n_in += is_in(j), n_out += !is_in(j);
    }
    active.assign(1, 0);
    for (Index c = 0; c < mixture_.categories; ++c) {
      if (terms[c] >= 0) active.push_back(terms[c]);
    }
    log_prior = 0.0;
    for (const Index term : active) log_prior += mixture_.log_shares[term];
    for (Index j = 0; j < p; ++j) {
      Lanes total = 0.0;
      for (const Index term : active) total += mixture_.effects(term)[j];
      values[j] = total;
    }
    for (Index k = 0; k < n_in; ++k) {
      const Index j = in[k];
      const Lanes value = by_scale([&](int s) { return mean(j, s); });
      scratch_[j] = value - values[j];
      values[j] = value;
    }
    condition();
  }

  // L^-1 times the entries of v that are out, where L L' is their block of P.
  STEADFIT_INLINE void whiten(const Lanes* v, Lanes* result) const {
    for (Index a = 0; a < n_out; ++a) {
      Lanes total = 0.0;
      for (Index b = 0; b <= a; ++b) total = mul_add(inverse_[a * p + b], v[out[b]], total);
      result[a] = total;
    }
  }

  // Entry a of L^-T v.
  STEADFIT_INLINE Lanes unwhiten(const Lanes* v, Index a) const {
    Lanes total = 0.0;
    for (Index k = a; k < n_out; ++k) total = mul_add(inverse_[k * p + a], v[k], total);
    return total;
  }

  // Of the a-th number that is out, given those that are in.
  Lanes centre(Index a) const { return values[out[a]] - unwhiten(whitened.data(), a); }

  // The same, for a >= b.
  STEADFIT_INLINE Lanes covariance(Index a, Index b) const {
    Lanes total = 0.0;
    for (Index k = a; k < n_out; ++k) {
      total = mul_add(inverse_[k * p + a], inverse_[k * p + b], total);
    }
    return total;
  }

  // A Student density is a power of the inverse root of this.
  STEADFIT_INLINE Lanes with_dof(const Lanes& squared) const {
    return max(squared, 0.0) + double(mixture_.dof);
  }

  // The components' shares of a row of `cells` numbers.
  Lanes posterior(const Lanes& prior, const Lanes& roots, Index cells) const {
    const Lanes ratios = roots * by_scale([&](int s) { return 1 / max_of_scale(roots, s); });
    const Lanes weights = prior * power(ratios, mixture_.dof + cells);
    return weights * by_scale([&](int s) { return 1 / sum_of_scale(weights, s); });
  }

  const Index p;
  std::vector<Index> in, out, active;  // `active` has the intercept and the known levels
  Index n_in = 0, n_out = 0;
  const RowId* terms = nullptr;
  LaneVector values;              // a number that is out has its mean
  LaneVector gradient, whitened;  // P times the residuals, and `whiten` of that
  Lanes log_prior = 0.0, distance = 0.0;

 private:
  // From the residuals in `scratch_`.
  void condition() {
    multiply_listed(mixture_.precision.data(), scratch_.data(), in.data(), n_in, p,
                    gradient.data());
    Lanes total = 0.0;
    for (Index k = 0; k < n_in; ++k) total = mul_add(scratch_[in[k]], gradient[in[k]], total);
    if (n_out > 0) invert_factor();
    whiten(gradient.data(), whitened.data());
    for (Index a = 0; a < n_out; ++a) total = total - whitened[a] * whitened[a];
    distance = total;
  }

  void invert_factor() {
    Lanes product = 1.0;
    for (Index a = 0; a < n_out; ++a) {
      const Lanes* row = mixture_.precision.data() + out[a] * p;
      Lanes pivot = row[out[a]];
      for (Index b = 0; b < a; ++b) {
        Lanes total = 0.0;
        for (Index k = 0; k <= b; ++k) total = mul_add(inverse_[b * p + k], row[out[k]], total);
        scratch_[b] = total;
        pivot = pivot - total * total;
      }
      const Lanes root = inverse_root(pivot);
      for (Index b = 0; b < a; ++b) {
        Lanes total = 0.0;
        for (Index k = b; k < a; ++k) total = total - scratch_[k] * inverse_[k * p + b];
        inverse_[a * p + b] = total * root;
      }
      inverse_[a * p + a] = root;
      product = product * root;
    }
    log_prior += logarithm(product);
  }

  const Mixture& mixture_;
  LaneVector inverse_, scratch_;
};

}  // namespace detail
}  // namespace steadfit::cleaning
