// Steps towards the Z with (B + lambda L) Z = B T, on all columns at once. Each step lowers
// sum_i b_i |z_i - t_i|^2 + lambda tr(Z' L Z), so stopping early is safe.
#pragma once

#include "steadfit/graph/laplacian.hpp"
#include "steadfit/graph/nearest_list.hpp"

namespace steadfit::graph {

struct SmoothingSystem {
  Edges edges;
  const double* row_weights;  // the diagonal of B
  double lambda;
  Matrix<const double> target;  // T
};

// The entries of scratch memory that `smooth` needs.
constexpr Index smoothing_scratch(Index rows, Index cols, int max_steps) {
  return rows + (max_steps > 0 ? 3 * rows * cols : 0);
}

// Below 1, or two rows that are tied only to each other would swap places for ever.
constexpr double kJacobiDamping = 0.9;

namespace detail {

class Smoother {
  using Columns = std::vector<double>;

 public:
  Smoother(const SmoothingSystem& system, double* scratch, Execution execution)
      : system_(system),
        n_(system.target.rows),
        d_(system.target.cols),
        inverse_diagonal_(scratch),
        residual_{scratch + n_, n_, d_},
        execution_(execution) {}

  // The same as `begin` and `jacobi_step`, in a third of the passes over memory.
  void only_jacobi_step(Matrix<const double> start, Matrix<double> z,
                        double* squared_shifts) const {
    double* degrees = inverse_diagonal_;
    multiply_laplacian(system_.edges, start, z, degrees, execution_);
    const double lambda = system_.lambda;
    each_row([&](Index i) {
      const double b = system_.row_weights[i], *t = system_.target[i], *from = start[i];
      const double length = kJacobiDamping / diagonal(i, degrees[i]);
      double* row = z[i];
      for (Index j = 0; j < d_; ++j) {
        row[j] = from[j] + length * (b * (t[j] - from[j]) - lambda * row[j]);
      }
      squared_shifts[i] = squared_distance(row, t, d_);
    });
  }

  // Sets z = start, and finds the residual there.
  void begin(Matrix<const double> start, Matrix<double> z) const {
    multiply_laplacian(system_.edges, start, residual_, inverse_diagonal_, execution_);
    const double lambda = system_.lambda;
    each_row([&](Index i) {
      const double b = system_.row_weights[i], *t = system_.target[i], *from = start[i];
      double* r = residual_[i];
      inverse_diagonal_[i] = 1 / diagonal(i, inverse_diagonal_[i]);
      for (Index j = 0; j < d_; ++j) r[j] = b * (t[j] - from[j]) - lambda * r[j];
      std::copy_n(from, d_, z[i]);
    });
  }

  // With a Jacobi preconditioner, until each column's residual has shrunk by `tolerance`.
  void conjugate_gradients(Matrix<double> z, double tolerance, int max_steps) const {
    const Matrix<double> direction{residual_[n_], n_, d_}, product{direction[n_], n_, d_};
    const Columns initial = column_sums([&](Index i, double* sums) {
      std::fill_n(direction[i], d_, 0.0);
      add_energy(i, sums);
    });
    Columns energy = initial, length(d_), momentum(d_);
    const auto unfinished = [&](Index j) { return energy[j] > tolerance * tolerance * initial[j]; };
    for (int step = 0; step < max_steps; ++step) {
      bool any_unfinished = false;
      for (Index j = 0; j < d_; ++j) any_unfinished |= unfinished(j);
      if (!any_unfinished) return;
      if (execution_.poll && n_ * row_work() > kWorkPerThread) execution_.poll();
      each_row([&](Index i) {
        const double inverse = inverse_diagonal_[i], *r = residual_[i];
        double* v = direction[i];
        for (Index j = 0; j < d_; ++j) v[j] = r[j] * inverse + momentum[j] * v[j];
      });
      const Columns curvature = multiply(direction, product);
      for (Index j = 0; j < d_; ++j) {
        length[j] = unfinished(j) && curvature[j] > 0 ? energy[j] / curvature[j] : 0;
      }
      const Columns next = column_sums([&](Index i, double* sums) {
        for (Index j = 0; j < d_; ++j) z[i][j] += length[j] * direction[i][j];
        for (Index j = 0; j < d_; ++j) residual_[i][j] -= length[j] * product[i][j];
        add_energy(i, sums);
      });
      for (Index j = 0; j < d_; ++j) {
        momentum[j] = length[j] > 0 ? next[j] / energy[j] : 0;
        energy[j] = length[j] > 0 ? next[j] : 0;
      }
    }
  }

  // It needs no product, and descends because the system is diagonally dominant.
  void jacobi_step(Matrix<double> z, double* squared_shifts) const {
    each_row([&](Index i) {
      const double length = kJacobiDamping * inverse_diagonal_[i], *r = residual_[i];
      double* row = z[i];
      for (Index j = 0; j < d_; ++j) row[j] += length * r[j];
      squared_shifts[i] = squared_distance(row, system_.target[i], d_);
    });
  }

 private:
  double row_work() const { return 40.0 * (d_ + 8); }

  // Positive even for a row whose weights have all underflowed.
  double diagonal(Index i, double degree) const {
    return system_.row_weights[i] + system_.lambda * degree + 1e-300;
  }

  template <class Step>
  void each_row(Step&& step) const {
    parallel_rows(execution_, n_, row_work(), [&](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) step(i);
    });
  }

  // Runs step(i, sums) on every row and returns the sums that it adds up.
  template <class Step>
  Columns column_sums(Step&& step) const {
    Columns total(d_);
    const auto compute = [&](Index begin, Index end) {
      Columns partial(d_);
      for (Index i = begin; i < end; ++i) step(i, partial.data());
      return partial;
    };
    parallel_reduce(execution_, n_, block_rows(row_work()), n_ * row_work(), compute,
                    [&](const Columns& partial) {
                      for (Index j = 0; j < d_; ++j) total[j] += partial[j];
                    });
    return total;
  }

  void add_energy(Index i, double* sums) const {
    const double inverse = inverse_diagonal_[i], *r = residual_[i];
    for (Index j = 0; j < d_; ++j) sums[j] += r[j] * inverse * r[j];
  }

  // product = (B + lambda L) direction; returns direction . product.
  Columns multiply(Matrix<double> direction, Matrix<double> product) const {
    multiply_laplacian(system_.edges, direction, product, nullptr, execution_);
    const double lambda = system_.lambda;
    return column_sums([&](Index i, double* sums) {
      const double b = system_.row_weights[i], *v = direction[i];
      double* out = product[i];
      for (Index j = 0; j < d_; ++j) out[j] = b * v[j] + lambda * out[j];
      for (Index j = 0; j < d_; ++j) sums[j] += v[j] * out[j];
    });
  }

  const SmoothingSystem& system_;
  Index n_, d_;
  double* inverse_diagonal_;
  Matrix<double> residual_;
  Execution execution_;
};

}  // namespace detail

// From `start`, at most `max_steps` of conjugate gradients, then one Jacobi step. Also writes each
// row's squared distance from its target.
inline void smooth(const SmoothingSystem& system, Matrix<const double> start, double tolerance,
                   int max_steps, double* scratch, Matrix<double> z, double* squared_shifts,
                   Execution execution) {
  const detail::Smoother smoother(system, scratch, execution);
  if (max_steps <= 0) return smoother.only_jacobi_step(start, z, squared_shifts);
  smoother.begin(start, z);
  smoother.conjugate_gradients(z, tolerance, max_steps);
  smoother.jacobi_step(z, squared_shifts);
}

}  // namespace steadfit::graph
