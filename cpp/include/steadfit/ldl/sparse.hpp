// The two products of a pass over CSR rows. SIMD lanes run across labels.
#pragma once

#include "steadfit/ldl/rows.hpp"

namespace steadfit::ldl::detail {

// The weights and their sums are tables with a row a feature, then a row for the intercept.
class SparseProducts {
  static constexpr int kLine = Panel<double>::kRows, kBlockRows = kPanelMultiple * kLine;

 public:
  SparseProducts(const SparseRows& rows, Index labels)
      : rows_(rows),
        free_(labels - 1),
        width_(free_ <= 2   ? free_
               : free_ <= 4 ? 4
                            : ceil_div(free_, kLine) * kLine),
        weights_(size()) {}

  Index size() const { return (rows_.features + 1) * width_; }
  Index scratch_size() const { return kBlockRows * width_; }
  Index block_panels() const { return kPanelMultiple; }
  // A scattered multiply-add costs about ten dense ones, and no less than a line's worth.
  double panel_work() const { return 10.0 * std::max<Index>(width_, kLine) * panel_entries(); }
  // Each chunk has sums of its own, so it must hold many more entries than columns.
  Index least_chunk() const { return Index(6 * rows_.features / panel_entries()) * kPanelMultiple; }

  void set_weights(Matrix<const double> theta, Execution execution) {
    const Index p = rows_.features;
    const Matrix<double> weights = table(weights_.data());
    parallel_rows(execution, p, kTransposeWork * width_, [&](Index begin, Index end) {
      for (Index f = begin; f < end; ++f) {
        for (Index j = 0; j < width_; ++j) {
          weights[f][j] = j < free_ ? (theta[j][f] - theta[free_][f]) * rows_.factor[f] : 0;
        }
      }
    });
    Eigen::Map<Eigen::RowVectorXd> intercept(weights[p], width_);
    intercept.noalias() =
        -Eigen::Map<const Eigen::RowVectorXd>(rows_.shift, p) * eigen_rows(weights, 0, p);
    for (Index j = 0; j < free_; ++j) intercept[j] += theta[j][p] - theta[free_][p];
  }

  void forward(Index first_panel, Index, Panels<double> logits, double* scratch) const {
    const Csr x = rows_.x;
    const Matrix<double> weights = table(weights_.data()), by_row{scratch, kBlockRows, width_};
    const Index first = first_panel * kLine, rows = std::min<Index>(kBlockRows, x.rows - first);
    for_each_label_tile([&](auto size, Index label) {
      using Tile = Eigen::Array<double, decltype(size)::value, 1>;
      for (Index row = 0; row < rows; ++row) {
        Tile total = Tile::Map(weights[x.cols] + label);
        for (auto e = x.starts[first + row]; e < x.starts[first + row + 1]; ++e) {
          fetch_ahead<size>(x, e, weights, label);
          total += x.values[e] * Tile::Map(weights[x.columns[e]] + label);
        }
        Tile::Map(by_row[row] + label) = total;
      }
    });
    std::fill(by_row[rows], by_row[kBlockRows], 0.0);
    for (Index j = 0; j < free_; ++j) {
      STEADFIT_UNROLL for (Index row = 0; row < kBlockRows; ++row) {
        logits[row / kLine].at(row % kLine, j) = by_row[row][j];
      }
    }
    logits.group<kPanelMultiple>(0).set(free_, 0.0);
  }

  void backward(Index first_panel, Index, Panels<const double> residuals, double* scratch,
                double* sum_table) const {
    const Csr x = rows_.x;
    const Matrix<double> sums = table(sum_table), by_row{scratch, kBlockRows, width_};
    const Index first = first_panel * kLine, rows = std::min<Index>(kBlockRows, x.rows - first);
    std::fill_n(scratch, by_row.size(), 0.0);
    for (Index j = 0; j < free_; ++j) {
      STEADFIT_UNROLL for (Index row = 0; row < kBlockRows; ++row) {
        by_row[row][j] = residuals[row / kLine].at(row % kLine, j);
      }
    }
    for_each_label_tile([&](auto size, Index label) {
      using Tile = Eigen::Array<double, decltype(size)::value, 1>;
      for (Index row = 0; row < rows; ++row) {
        const Tile residual = Tile::Map(by_row[row] + label);
        Tile::Map(sums[x.cols] + label) += residual;
        for (auto e = x.starts[first + row], end = x.starts[first + row + 1]; e < end; ++e) {
          fetch_ahead<size>(x, e, sums, label);
          Tile::Map(sums[x.columns[e]] + label) += x.values[e] * residual;
        }
      }
    });
  }

  void write_gradient(double* sum_table, Matrix<double> gradient, Execution execution) const {
    const Index p = rows_.features;
    const Matrix<double> sums = table(sum_table);
    parallel_rows(execution, p, kTransposeWork * width_, [&](Index begin, Index end) {
      for (Index f = begin; f < end; ++f) {
        for (Index j = 0; j < free_; ++j) {
          gradient[j][f] = (sums[f][j] - rows_.shift[f] * sums[p][j]) * rows_.factor[f];
        }
      }
    });
    for (Index j = 0; j < free_; ++j) gradient[j][p] = sums[p][j];
  }

 private:
  // An entry of a transposition, in vectorised multiply-adds.
  static constexpr double kTransposeWork = 20;

  Matrix<double> table(double* data) const { return {data, rows_.features + 1, width_}; }
  double panel_entries() const {
    return (rows_.x.stored() + 1.0) / padded_panels<double>(rows_.rows);
  }

  // Calls body(size, first label) on tiles that fit in registers.
  template <class Body>
  STEADFIT_INLINE void for_each_label_tile(Body&& body) const {
    if (width_ == 1) return body(std::integral_constant<int, 1>{}, 0);
    if (width_ == 2) return body(std::integral_constant<int, 2>{}, 0);
    if (width_ == 4) return body(std::integral_constant<int, 4>{}, 0);
    for_each_tile<4>(width_ / kLine, [&](auto lines, Index line) {
      body(std::integral_constant<int, decltype(lines)::value * kLine>{}, line * kLine);
    });
  }

  // The rows of `table` that entries pick are scattered, so each is requested about a row of X
  // before its use. A table of under 512 KiB is in the L2 cache anyway.
  template <int Labels>
  static STEADFIT_INLINE void fetch_ahead(const Csr& x, Index entry, Matrix<double> table,
                                          Index label) {
    if (table.size() < (1 << 16)) return;
    const double* row = table[x.columns[std::min<Index>(entry + 24, x.stored() - 1)]] + label;
    STEADFIT_UNROLL for (int lane = 0; lane < Labels; lane += kLine) prefetch(row + lane);
    if (Labels > 2) prefetch(row + Labels - 1);
  }

  SparseRows rows_;
  Index free_;   // the labels but the last
  Index width_;  // `free_`, rounded up to whole vectors
  Buffer<double> weights_;
};

}  // namespace steadfit::ldl::detail
