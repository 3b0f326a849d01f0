// A step of Newton's method for the few numbers that calibrate logits: the likelihood of
// h = softmax(scales' sources + shift), with its gradient and curvature. Lanes run across rows.
#pragma once

#include <limits>

#include "steadfit/linear/bulk.hpp"

namespace steadfit::ldl {

// Each matrix has a column for each row of data.
struct Calibration {
  Matrix<const double> sources;  // the labels of the first source, then those of the next
  // A row's log-likelihood is targets' ln h, or if they `are_likelihoods`, ln(targets' h).
  Matrix<const double> targets;
  bool are_likelihoods;
  const double* weights;
  bool has_shift;

  Index labels() const { return targets.rows; }
  Index n_scales() const { return sources.rows / labels(); }
  Index n_parameters() const { return n_scales() + has_shift * labels(); }
};

// Weighted sums over the rows. The curvature is minus the Hessian of targets' ln h.
struct NewtonSums {
  double score = 0;
  Eigen::VectorXd gradient;
  EigenMatrix curvature;

  explicit NewtonSums(Index size)
      : gradient(Eigen::VectorXd::Zero(size)), curvature(EigenMatrix::Zero(size, size)) {}
};

namespace calibration_detail {

using linear::detail::kBlockPoints;
using Lanes = linear::detail::PointLanes;

constexpr double kLeastLogit = -700;    // below this, exp is denormal
constexpr double kLeastShare = 1e-100;  // a smaller h adds no curvature, and its square is denormal

// Adds blocks of rows to the lower triangle of some sums.
class BlockAdder {
 public:
  BlockAdder(const Calibration& data, const double* parameters)
      : data_(data),
        k_(data.n_scales()),
        m_(data.labels()),
        scales_(parameters),
        shift_(data.has_shift ? parameters + k_ : nullptr),
        buffer_(((k_ + 2) * m_ + 1) * kBlockPoints),
        sources_{buffer_.data(), k_ * m_, kBlockPoints},
        residuals_{sources_[k_ * m_], m_, kBlockPoints},
        h_{residuals_[m_], m_, kBlockPoints},
        weights_(h_[m_]),
        outer_(EigenMatrix::Zero(data.has_shift * m_, data.has_shift * m_)) {}

  void add(Index first, Index count, NewtonSums& sums) {
    load(data_.sources, first, count, sources_);
    load(data_.targets, first, count, residuals_);
    std::fill(std::copy_n(data_.weights + first, count, weights_), weights_ + kBlockPoints, 0.0);
    Lanes score = 0.0;
    for (Index at = 0; at < kBlockPoints; at += Lanes::kLanes) {
      score = mul_add(log_likelihood(at), Lanes::load(weights_ + at), score);
      centre_sources(at);
    }
    sums.score += sum(score);
    add_scales(sums);
    if (shift_) add_shift(sums);
  }

  void finish(NewtonSums& sums) const {
    sums.curvature.bottomRightCorner(outer_.rows(), outer_.cols()) -= outer_;
  }

 private:
  // The last row fills the block, with no weight.
  static void load(Matrix<const double> from, Index first, Index count, Matrix<double> to) {
    for (Index j = 0; j < from.rows; ++j) {
      std::copy_n(from[j] + first, count, to[j]);
      std::fill(to[j] + count, to[j] + kBlockPoints, to[j][count - 1]);
    }
  }

  // Also writes h, and turns the targets into the weighted gradient by the logits.
  Lanes log_likelihood(Index at) const {
    Lanes largest = -std::numeric_limits<double>::infinity();
    for (Index j = 0; j < m_; ++j) {
      Lanes logit = shift_ ? shift_[j] : 0.0;
      for (Index s = 0; s < k_; ++s) logit = mul_add(scales_[s], source(s, j, at), logit);
      logit.store(h_[j] + at);
      largest = max(largest, logit);
    }
    Lanes total = 0.0, mass = 0.0, agreement = 0.0;
    for (Index j = 0; j < m_; ++j) {
      const Lanes lag = h(j, at) - largest, odds = exp_nonpositive(max(lag, kLeastLogit));
      const Lanes target = Lanes::load(residuals_[j] + at);
      odds.store(h_[j] + at);
      total += odds, mass += target;
      agreement = mul_add(target, data_.are_likelihoods ? odds : lag, agreement);
    }
    const Lanes per_total = Lanes(1.0) / total, weight = Lanes::load(weights_ + at);
    const Lanes per_agreement = data_.are_likelihoods ? Lanes(1.0) / agreement : Lanes(0.0);
    for (Index j = 0; j < m_; ++j) {
      Lanes wanted = Lanes::load(residuals_[j] + at);
      if (data_.are_likelihoods) wanted = wanted * h(j, at) * per_agreement;
      const Lanes share = h(j, at) * per_total;
      ((wanted - share) * weight).store(residuals_[j] + at);
      unless(share < kLeastShare, share).store(h_[j] + at);
    }
    return data_.are_likelihoods ? log(agreement * per_total) : agreement - mass * log(total);
  }

  // About each row's mean under h.
  void centre_sources(Index at) const {
    for (Index s = 0; s < k_; ++s) {
      Lanes mean = 0.0;
      for (Index j = 0; j < m_; ++j) mean = mul_add(source(s, j, at), h(j, at), mean);
      for (Index j = 0; j < m_; ++j) (source(s, j, at) - mean).store(sources_[s * m_ + j] + at);
    }
  }

  void add_scales(NewtonSums& sums) const {
    for (Index s = 0; s < k_; ++s) {
      for (Index j = 0; j < m_; ++j) {
        const auto tilted = [&](Index at) { return source(s, j, at) * weighted_h(j, at); };
        sums.gradient[s] +=
            over_block([&](Index at) { return source(s, j, at) * residual(j, at); });
        for (Index t = 0; t <= s; ++t) {
          sums.curvature(s, t) +=
              over_block([&](Index at) { return tilted(at) * source(t, j, at); });
        }
        if (shift_) sums.curvature(k_ + j, s) += over_block(tilted);
      }
    }
  }

  void add_shift(NewtonSums& sums) {
    const Eigen::Array<double, 1, kBlockPoints> roots = row(weights_).sqrt();
    for (Index j = 0; j < m_; ++j) {
      sums.gradient[k_ + j] += over_block([&](Index at) { return residual(j, at); });
      sums.curvature(k_ + j, k_ + j) += over_block([&](Index at) { return weighted_h(j, at); });
      row(h_[j]) *= roots;
    }
    linear::detail::add_lower_products(h_, outer_);
  }

  template <class Term>
  static double over_block(Term&& term) {
    Lanes total = 0.0;
    for (Index at = 0; at < kBlockPoints; at += Lanes::kLanes) total += term(at);
    return sum(total);
  }

  static Eigen::Map<Eigen::Array<double, 1, kBlockPoints>> row(double* values) {
    return Eigen::Map<Eigen::Array<double, 1, kBlockPoints>>(values);
  }
  Lanes source(Index s, Index j, Index at) const { return Lanes::load(sources_[s * m_ + j] + at); }
  Lanes residual(Index j, Index at) const { return Lanes::load(residuals_[j] + at); }
  Lanes h(Index j, Index at) const { return Lanes::load(h_[j] + at); }
  Lanes weighted_h(Index j, Index at) const { return h(j, at) * Lanes::load(weights_ + at); }

  const Calibration& data_;
  const Index k_, m_;
  const double *const scales_, *const shift_;
  const Buffer<double> buffer_;
  const Matrix<double> sources_, residuals_, h_;
  double* const weights_;
  EigenMatrix outer_;  // the weighted sum of h h'
};

}  // namespace calibration_detail

// `parameters` are the scales, and then any shift.
inline NewtonSums newton_sums(const Calibration& data, const double* parameters,
                              Execution execution = {}) {
  using namespace calibration_detail;
  const Index n = data.targets.cols, size = data.n_parameters(), k = data.n_scales();
  const auto compute = [&](Index begin, Index end) {
    NewtonSums sums(size);
    BlockAdder adder(data, parameters);
    for (Index first = begin; first < end; first += kBlockPoints) {
      adder.add(first, std::min(kBlockPoints, end - first), sums);
    }
    adder.finish(sums);
    return sums;
  };
  NewtonSums total(size);
  const double work = data.labels() * (50.0 + 4 * k * k + size);
  parallel_reduce(execution, n, block_rows(work, 4 * kBlockPoints), n * work, compute,
                  [&](const NewtonSums& part) {
                    total.score += part.score;
                    total.gradient += part.gradient;
                    total.curvature += part.curvature;
                  });
  for (Index a = 0; a < size; ++a) {
    for (Index b = 0; b < a; ++b) total.curvature(b, a) = total.curvature(a, b);
  }
  return total;
}

}  // namespace steadfit::ldl
