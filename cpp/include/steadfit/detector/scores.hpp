// The detector's two scores, from the user's rows to one number each, in one pass.
#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "steadfit/detector/references.hpp"
#include "steadfit/linear/subspace.hpp"

namespace steadfit::detector {

// A row is measured as (x - centre) / scale, cut off at +-limit.
struct Units {
  const double *centre, *scale, *limit;
};

// The matrix diag(diagonal) + axes' diag(strengths) axes.
struct Symmetric {
  const double* diagonal;
  Matrix<const double> axes;
  const double* strengths;
};

// The k nearest of the references [begin, end).
struct Neighborhood {
  Index begin, end, k;
};

// A value beyond this counts by its logarithm.
constexpr float kLinearRange = 2;
// For each feature. A smaller squared distance is float32's rounding of the same row.
constexpr double kSameRow = 1e-10;
// Dot products serve where the squared distance between neighbouring references is at least this
// share of the largest squared norm. Cancellation then leaves five of float32's seven digits.
constexpr double kLeastSpacing = 0.01;

namespace detail {

using linear::detail::Doubles;
using linear::detail::Factor;
using linear::detail::Padded;

inline Padded padded_row(const double* values, Index size) {
  Padded row(1, size);
  std::copy_n(values, size, row[0]);
  return row;
}

inline double largest(const Doubles& values) {
  double lanes[Doubles::kLanes];
  values.store(lanes);
  return *std::max_element(lanes, lanes + Doubles::kLanes);
}

// The references' squared norms, padded as their panels are; or none, if dot products would cancel.
inline std::vector<float> norms_for_products(Matrix<const float> references) {
  std::vector<float> norms(padded_panels<float>(references.rows) * Panel<float>::kRows, 0.0f);
  for (Index r = 0; r < references.rows; ++r) {
    const float* row = references[r];
    norms[r] = float(std::inner_product(row, row + references.cols, row, 0.0));
  }
  constexpr Index kProbes = 32;
  const Index n = std::min(kProbes, references.rows);
  double squared[kProbes][2];  // from itself, and from its neighbour
  nearest_references(references, {references.data, n, references.cols}, nullptr, {squared[0], n, 2},
                     Execution{1});
  const double least = kLeastSpacing * *std::max_element(norms.begin(), norms.end());
  const auto is_apart = [=](const double* probe) { return probe[1] > least; };
  return 2 * std::count_if(squared, squared + n, is_apart) > n ? norms : std::vector<float>();
}

// Multiplies rows by a Symmetric.
class Product {
 public:
  Product(Symmetric matrix, Index p)
      : p_(p),
        rank_(matrix.axes.rows),
        is_whole_(2 * rank_ >= p),  // one product then costs less than two
        diagonal_(padded_row(matrix.diagonal, p)),
        left_(p, is_whole_ ? p : rank_),
        right_(is_whole_ ? 0 : rank_, p) {
    for (Index a = 0; a < rank_; ++a) {
      const double* axis = matrix.axes[a];
      for (Index i = 0; i < p; ++i) {
        const double scaled = axis[i] * matrix.strengths[a];
        if (is_whole_) {
          for (Index j = 0; j < p; ++j) left_[i][j] += scaled * axis[j];
        } else {
          left_[i][a] = axis[i];
          right_[a][i] = scaled;
        }
      }
    }
  }

  Index inner_width() const { return is_whole_ ? 0 : rank_; }
  double row_work() const { return 2.0 * p_ * std::min(p_, 2 * rank_); }

  void apply(const Padded& rows, Index count, const Padded& inner, const Padded& out) const {
    for (Index i = 0; i < linear::detail::round_up(count, linear::detail::kProductRows); ++i) {
      for (Index j = 0; j < rows.cols(); j += Doubles::kLanes) {
        (Doubles::load(rows[i] + j) * Doubles::load(diagonal_[0] + j)).store(out[i] + j);
      }
    }
    if (is_whole_) return add_product(Factor::plain(rows), left_, p_, out, count);
    inner.clear();
    add_product(Factor::plain(rows), left_, p_, inner, count);
    add_product(Factor::plain(inner), right_, rank_, out, count);
  }

 private:
  Index p_, rank_;
  bool is_whole_;
  Padded diagonal_, left_, right_;
};

// What both scores have: units, one matrix and references. `Score` adds score_block.
template <class Score>
class Scorer {
 public:
  Index features() const { return p_; }

  // `x` brings its layout, and its centre and factor are ignored. A row that holds NaN or infinity
  // gets NaN. Returns whether none did.
  template <class T>
  bool score(linear::CentredRows<T> x, Matrix<double> out, Execution execution) const {
    x.centre = centre_.data();
    x.factor = factor_.data();
    std::atomic<bool> is_complete{true};
    const double work = double(n_references_) * (p_ + longest_) + product_.row_work();
    const auto score_task = [&](Index begin, Index end) {
      const float* norms = norms_.empty() ? nullptr : norms_.data();
      const bool all =
          end - begin <= kFewRows
              ? score_rows(SingleSearch(panels(), norms, longest_), x, begin, end, out)
              : score_rows(BatchSearch(references(), norms, longest_), x, begin, end, out);
      if (!all) is_complete = false;
    };
    parallel_for(execution, x.rows, block_rows(work, BatchSearch::kRows), x.rows * work,
                 score_task);
    return is_complete;
  }

 protected:
  // Scratch memory for a block of rows.
  struct Block {
    Padded rows, inner, products;
    Eigen::ArrayXXf points;  // a column a row, as the references are; padded to whole lines
    Index count;
  };

  Scorer(Units units, Symmetric matrix, Matrix<const float> references, Index longest,
         bool may_round)
      : p_(references.cols),
        product_(matrix, p_),
        n_references_(references.rows),
        longest_(longest),
        centre_(units.centre, units.centre + p_),
        factor_(p_),
        limit_(padded_row(units.limit, p_)),
        by_row_(references.data, references.data + references.size()),
        by_panel_(padded_panels<float>(n_references_) * p_ * Panel<float>::kRows) {
    if (may_round) norms_ = norms_for_products(references);
    for (Index j = 0; j < p_; ++j) factor_[j] = 1 / units.scale[j];
    const std::vector<double> zeros(p_, 0.0), ones(p_, 1.0);
    pack_panels(references, zeros.data(), ones.data(), panels(), Execution{1});
  }

  // Passes over an exact match, so that a training row is no closer than a new one.
  template <class Search>
  double mean_squared(const Search& search, const Block& block, Index lane,
                      Neighborhood among) const {
    const auto point = block.points.col(lane);
    const double own = norms_.empty() ? 0 : point.square().sum();
    const bool may_match = search.squared(lane, 0) + own < kSameRow * p_ + 1e-4 * own;
    const Index first = may_match && (norms_.empty() || is_reference(point.data(), among));
    double total = 0;
    for (Index rank = first; rank < first + among.k; ++rank) total += search.squared(lane, rank);
    return std::max(total / among.k + own, 0.0);
  }

  Index p_;
  Product product_;

 private:
  static constexpr Index kFewRows = BatchSearch::kRows / 8;

  Matrix<const float> references() const { return {by_row_.data(), n_references_, p_}; }
  Panels<float> panels() const {
    return {by_panel_.data(), padded_panels<float>(n_references_), p_};
  }

  bool is_reference(const float* point, Neighborhood among) const {
    const double same = kSameRow * p_;
    for (Index r = among.begin; r < among.end; ++r) {
      const float* reference = references()[r];
      double squared = 0;
      for (Index j = 0; j < p_ && squared < same; ++j) {
        squared += double(point[j] - reference[j]) * (point[j] - reference[j]);
      }
      if (squared < same) return true;
    }
    return false;
  }

  template <class Search, class T>
  bool score_rows(Search&& search, const linear::CentredRows<T>& x, Index begin, Index end,
                  Matrix<double> out) const {
    constexpr Index kRows = Search::kRows;
    Block block{Padded(kRows, p_), Padded(kRows, product_.inner_width()), Padded(kRows, p_),
                Eigen::ArrayXXf::Zero(linear::detail::round_up(p_, Panel<float>::kRows), kRows), 0};
    Index n_finite = 0;
    for (Index first = begin; first < end; first += kRows) {
      block.count = std::min(kRows, end - first);
      linear::detail::load_block(x, first, block.count, block.rows);
      bool is_finite[kRows];
      const Index before = n_finite;
      for (Index i = 0; i < block.count; ++i) {
        n_finite += is_finite[i] = cut_off(block.rows[i], x, first + i);
      }
      const Matrix<double> scores{out[first], block.count, out.cols};
      if (n_finite > before) static_cast<const Score*>(this)->score_block(block, search, scores);
      for (Index i = 0; i < block.count; ++i) {
        if (!is_finite[i]) std::fill_n(scores[i], out.cols, std::nan(""));
      }
    }
    return n_finite == end - begin;
  }

  // Applies the limits. A row of x that is not finite becomes zeros, and gives false.
  template <class T>
  bool cut_off(double* row, const linear::CentredRows<T>& x, Index at) const {
    Doubles zeros = 0.0;
    for (Index j = 0; j < limit_.cols(); j += Doubles::kLanes) {
      const Doubles values = Doubles::load(row + j), limit = Doubles::load(limit_[0] + j);
      zeros = mul_add(values, 0.0, zeros);
      max(min(values, limit), 0.0 - limit).store(row + j);
    }
    if (sum(zeros) == 0) return true;
    for (Index j = 0; j < p_; ++j) {  // a finite value may merely have overflowed
      if (std::isfinite(x.data[at * x.row_stride + j * x.column_stride])) continue;
      std::fill_n(row, p_, 0.0);
      return false;
    }
    return true;
  }

  Index n_references_, longest_;
  std::vector<double> centre_, factor_;
  Padded limit_;
  std::vector<float> by_row_, norms_;
  Buffer<float> by_panel_;
};

// kLinearRange asinh(x / kLinearRange), on whole vectors. Returns the sum of the sizes.
inline double soften(const double* values, Index count, float* out) {
  for (Index j = 0; j < count; ++j) out[j] = float(std::clamp(values[j], -1e30, 1e30));
  using Floats = Vec<float>;
  Floats total = 0.0f;
  for (Index j = 0; j < count; j += Floats::kLanes) {
    const Floats x = Floats::load(out + j), size = abs(x) * (1 / kLinearRange);
    const Floats squarable = min(size, 1e9f);
    Floats root = mul_add(squarable, squarable, 1.0f);
    root.part[0] = Eigen::internal::psqrt(root.part[0]);
    const Floats softened = kLinearRange * log(size + max(size, root));
    where(x < 0.0f, 0.0f - softened, softened).store(out + j);
    total += softened;
  }
  return sum(total);
}

}  // namespace detail

// For training rows that may hold outliers: a weighted sum of five squared distances. They are from
// the trusted neighbours, by `precision` from `mean`, of the worst cell given the others, from the
// medians, and from the regular neighbours. With kTerms columns, `score` gives them one by one.
class OutlierScorer : public detail::Scorer<OutlierScorer> {
 public:
  static constexpr Index kTerms = 5;

  // The trusted references come first. The regular ones begin with them or, in a detector that
  // an earlier release stored, after them. Its scores keep all their digits.
  OutlierScorer(Units units, const double* mean, Symmetric precision,
                Matrix<const float> references, Neighborhood trusted, Neighborhood regular,
                const double* weights)
      : Scorer(units, precision, references, std::max(trusted.k, regular.k) + 1,
               regular.begin == 0),
        mean_(mean, mean + p_),
        variances_(1, p_),
        trusted_(trusted),
        regular_(regular),
        weights_(weights, weights + kTerms) {
    for (Index j = 0; j < p_; ++j) {
      double diagonal = precision.diagonal[j];
      for (Index a = 0; a < precision.axes.rows; ++a) {
        diagonal += precision.strengths[a] * precision.axes[a][j] * precision.axes[a][j];
      }
      variances_[0][j] = 1 / diagonal;
    }
  }

 private:
  friend Scorer;

  template <class Search>
  void score_block(Block& block, Search& search, Matrix<double> out) const {
    double terms[Search::kRows][kTerms];
    for (Index i = 0; i < block.count; ++i) {
      double* row = block.rows[i];
      const double manhattan = detail::soften(row, p_, &block.points(0, i));
      terms[i][3] = manhattan * manhattan;
      search.set_row(i, &block.points(0, i));
      for (Index j = 0; j < p_; ++j) row[j] -= mean_[j];
    }
    product_.apply(block.rows, block.count, block.inner, block.products);
    for (Index i = 0; i < block.count; ++i) {
      by_precision(block.rows[i], block.products[i], terms[i][1], terms[i][2]);
    }

    search.clear();
    search.scan(0, trusted_.end, std::max(trusted_.k, regular_.k) + 1);
    for (Index i = 0; i < block.count; ++i) terms[i][0] = mean_squared(search, block, i, trusted_);
    if (regular_.begin > 0) search.clear();
    search.scan(trusted_.end, regular_.end, regular_.k + 1);
    for (Index i = 0; i < block.count; ++i) {
      terms[i][4] = mean_squared(search, block, i, regular_);
      if (out.cols == kTerms) {
        std::copy_n(terms[i], kTerms, out[i]);
      } else {
        double total = 0;
        for (Index t = 0; t < kTerms; ++t) total = mul_add(weights_[t], terms[i][t], total);
        out[i][0] = total;
      }
    }
  }

  // From x and P x. A cell's residual given the others is (P x)_j / P_jj, with variance 1 / P_jj.
  void by_precision(const double* row, const double* product, double& mahalanobis,
                    double& worst_cell) const {
    using detail::Doubles;
    Doubles total = 0.0, worst = 0.0;
    for (Index j = 0; j < variances_.cols(); j += Doubles::kLanes) {
      const Doubles y = Doubles::load(product + j);
      total = mul_add(Doubles::load(row + j), y, total);
      worst = max(worst, y * y * Doubles::load(variances_[0] + j));
    }
    mahalanobis = std::max(sum(total), 0.0);
    worst_cell = detail::largest(worst);
  }

  std::vector<double> mean_;
  detail::Padded variances_;
  Neighborhood trusted_, regular_;
  std::vector<double> weights_;
};

// For clean training rows: the mean squared distance of a stretched row from its k nearest
// references, which are stretched already.
class NoveltyScorer : public detail::Scorer<NoveltyScorer> {
 public:
  NoveltyScorer(Units units, Symmetric stretch, Matrix<const float> references, Index k)
      : Scorer(units, stretch, references, k + 1, true), nearest_{0, references.rows, k} {}

 private:
  friend Scorer;

  template <class Search>
  void score_block(Block& block, Search& search, Matrix<double> out) const {
    for (Index i = 0; i < block.count; ++i) {
      double* row = block.rows[i];
      for (Index j = 0; j < p_; ++j) row[j] = float(row[j]);  // as the references were rounded
    }
    product_.apply(block.rows, block.count, block.inner, block.products);
    for (Index i = 0; i < block.count; ++i) {
      std::copy_n(block.products[i], p_, &block.points(0, i));
      search.set_row(i, &block.points(0, i));
    }
    search.clear();
    search.scan(0, nearest_.end, nearest_.k + 1);
    for (Index i = 0; i < block.count; ++i) out[i][0] = mean_squared(search, block, i, nearest_);
  }

  Neighborhood nearest_;
};

}  // namespace steadfit::detector
