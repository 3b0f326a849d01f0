// The cells that each row of a tile starts without, and the Cholesky factor of their precision.
#pragma once

#include <vector>

#include "steadfit/cells/packed.hpp"
#include "steadfit/cells/trust.hpp"

namespace steadfit::cells::detail {

// One row's part of a `FirstOut`: its lane of the factor of the precision among its cells that are
// out. `PackedLanes::factor` has the form.
struct RowStart {
  const RowId* out;  // the missing cells, then those that are beyond their bounds
  Index n_missing, n_out;
  const double* factor;
  const double* scores;  // -inv(L) times the gradient at those cells
};

class FirstOut {
 public:
  static constexpr Index kRows = 3 * kLanes;  // they stay in the first cache

  // `precision` is padded.
  FirstOut(Matrix<const double> precision, const double* bounds)
      : p_(precision.rows),
        precision_(precision),
        bounds_(with_padding(ConstRow(bounds, p_))),
        values_(EigenMatrix::Zero(kRows, precision.cols)),
        gradients_(kRows, precision.cols),
        out_(kRows * p_),
        factor_(packed_size(p_ + 1) * kLanes) {}

  // Takes up to kRows rows. Their values then have zeros for the cells that are out.
  void load(Matrix<const double> y) {
    rows_ = y.rows;
    for (Index i = 0; i < rows_; ++i) find_out(y[i], i);
    multiply({values_.data(), rows_, values_.cols(), 1}, precision_,
             [&](Index i, Index at, const Lanes& line) { line.store(&gradients_(i, at)); });
  }

  double* values(Index i) { return &values_(i, 0); }
  double* gradient(Index i) { return &gradients_(i, 0); }  // the precision times the values

  // Rows are asked for in order.
  RowStart start(Index i) {
    const Index lane = i % kLanes;
    if (lane == 0) factor_lanes(i);
    return {&out_[i * p_], n_missing_[i], n_out_[i], factor_.data() + lane, scores_ + lane};
  }

 private:
  void find_out(const double* row, Index i) {
    double* const start = values(i);
    RowId* const out = &out_[i * p_];
    const Index whole = p_ - p_ % kLanes;
    std::copy(row + whole, row + p_, start + whole);
    n_out_[i] = list_lanes(p_, out, [&](Index j) {
      const Lanes line = Lanes::load((j < whole ? row : start) + j);
      const Lanes bounds = Lanes::load(&bounds_(0, j));
      line.store(start + j);
      return bits(bounds < abs(line)) | (kEveryLane ^ bits(line == line));
    });
    n_missing_[i] =
        std::partition(out, out + n_out_[i], [=](Index j) { return std::isnan(row[j]); }) - out;
    if (2 * (n_out_[i] - n_missing_[i]) > p_ - n_missing_[i]) {
      const auto is_kept_out = [&](Index j) {
        return std::abs(row[j]) > kFarRowWidening * bounds_(0, j);
      };
      n_out_[i] = std::partition(out + n_missing_[i], out + n_out_[i], is_kept_out) - out;
    }
    for (Index k = 0; k < n_out_[i]; ++k) start[out[k]] = 0;
  }

  // A row with fewer cells out than the others is padded with the identity.
  void factor_lanes(Index first) {
    const Index lanes = std::min(kLanes, rows_ - first);
    const Index order = *std::max_element(n_out_ + first, n_out_ + first + lanes);
    const PackedLanes<1> packed{factor_.data()};
    scores_ = packed.row(order);
    std::fill(packed.data, packed.row(order + 1), 0.0);
    for (Index a = 0; a < order; ++a) packed.set(a, a, 1.0);
    for (Index lane = 0; lane < lanes; ++lane) {
      const RowId* const out = &out_[(first + lane) * p_];
      double* entry = packed.data + lane;
      for (Index a = 0; a < n_out_[first + lane]; ++a) {
        const double* const links = precision_[out[a]];
        for (Index b = 0; b <= a; ++b, entry += kLanes) *entry = links[out[b]];
        scores_[a * kLanes + lane] = gradients_(first + lane, out[a]);
      }
    }
    packed.factor(order);
  }

  const Index p_;
  const Matrix<const double> precision_;
  const EigenMatrix bounds_;
  EigenMatrix values_, gradients_;
  std::vector<RowId> out_;
  Index rows_ = 0, n_missing_[kRows], n_out_[kRows];
  const Buffer<double> factor_;
  double* scores_ = nullptr;  // its last row
};

}  // namespace steadfit::cells::detail
