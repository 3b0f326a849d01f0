// The kinds of mistake, and how likely each is to have written a number.
#pragma once

#include <array>
#include <cstdint>

#include "steadfit/cleaning/prediction.hpp"

namespace steadfit::cleaning {

// The first four ignore the true value. The others can name it.
enum Mistake { kOtherRow, kWideMiss, kAnything, kCode, kFactor, kDigits, kSwap, kMistakes };
constexpr int kBlindMistakes = kFactor, kMostZeros = 5, kSwapReach = 8;

// `Column` in _backend/types/cleaning.py describes the fields.
struct Column {
  double centre, wide_spread, small, exposure, code_chance;
  double per_step, is_rounded, off_step_share, off_step_boost;
  double least_tried, most_tried, lowest, highest, linear_pull;
  double roundness[kMostZeros + 1], blend[kScales * kTails], rates[kMistakes], is_tied[kSwapReach];
};

struct MistakeModel {
  Scales scales;
  const Column* columns;
  Matrix<const double> atoms;  // of each column, padded with NaN
  double doubt;  // the named mistakes are tried where a blind one is this much likelier than truth
};

namespace detail {

// How a value is written.
struct Notation {
  bool is_on_step;
  double weight;  // how much likelier than its neighbours that makes it
};

inline Notation notation_of(const MistakeModel& model, Index j, double value) {
  const Column& column = model.columns[j];
  if (column.is_rounded == 0) return {true, 1};
  const double units = std::min(std::abs(value * column.per_step), 1e15);
  auto whole = std::int64_t(units + 0.5);
  if (std::abs(units - double(whole)) > 1e-6 * std::min(units, 1.0) + 1e-15 * units) {
    return {false, column.off_step_share};
  }
  bool is_atom = false;
  for (Index a = 0; a < model.atoms.cols; ++a) {
    is_atom |= std::abs(model.atoms[j][a] - value) * column.per_step < 0.5;
  }
  int zeros = 0;
  for (; whole % 10 == 0 && whole != 0 && zeros < kMostZeros; whole /= 10) ++zeros;
  return {true, is_atom ? 1 : column.roundness[zeros]};
}

inline bool is_code(double x) {
  const double size = std::abs(x);
  return (x == 0) | (x == -1) | (x == -9) | (size == 99) | (size == 999) | (size == 9999) |
         (size == 99999) | (size == 999999);
}

// One row's numbers, given a prediction for each.
class RowMistakes {
 public:
  struct Cell {
    Notation notation;
    Masses masses;
    double truth;                           // the chance of the value, if it is true
    std::array<double, kMistakes> chances;  // and under each mistake
    double original, original_weight;       // the likeliest, and its rate times its chance
    bool is_doubtful;
  };

  RowMistakes(const MistakeModel& model, const std::vector<Blend>& blends)
      : model_(model), blends_(blends), p_(model.scales.knots.rows), cells_(p_), blind_(p_) {
    for (Index j = 0; j < p_; ++j) {
      centres_.push_back(std::asinh(model.columns[j].centre / model.columns[j].small));
    }
  }

  void weigh(const double* x, const bool* is_out, const Interval* intervals,
             const double* marginals, const Prediction* predictions) {
    x_ = x, is_out_ = is_out, predictions_ = predictions;
    for (Index j = 0; j < p_; ++j) {
      cells_[j].is_doubtful = false;
      if (!std::isnan(x[j])) weigh_blindly(j, intervals[j], marginals[j]);
    }
    for (Index j = 0; j < p_; ++j) {
      if (cells_[j].is_doubtful) try_factors(j), try_digits(j);
    }
    for (Index j = 0; j < p_; ++j) {
      if (j + 1 < p_ && (is_out[j] || is_out[j + 1] || are_doubtful(j, j + 1))) try_swap(j, j + 1);
      if (!cells_[j].is_doubtful) continue;
      for (Index k = j + 2; k < std::min(p_, j + kSwapReach + 1); ++k) {
        if (cells_[k].is_doubtful) try_swap(j, k);
      }
    }
  }

  // Of a cell that is no hole.
  const Cell& operator[](Index j) const { return cells_[j]; }

 private:
  static constexpr double kPi = 3.141592653589793;
  static constexpr double kAnythingWidth = 2.5;  // in asinh: a factor of 12
  static constexpr double kLeastTruth = 1e-9;    // of the chance under `kAnything`

  bool are_doubtful(Index j, Index k) const {
    return cells_[j].is_doubtful & cells_[k].is_doubtful;
  }

  void weigh_blindly(Index j, const Interval& interval, double marginal) {
    const Column& column = model_.columns[j];
    Cell& cell = cells_[j];
    const double x = x_[j], step = model_.scales.steps[j];
    cell.notation = notation_of(model_, j, x);
    const double boost = cell.notation.is_on_step ? 1 : column.off_step_boost;
    const double miss = (x - column.centre) / column.wide_spread, u = 4 / (4 + miss * miss);
    const double size = std::abs(x) / column.small, root = std::sqrt(1 + size * size);
    const double far = std::copysign(std::log(size + root), x) - centres_[j];
    const double anything =
        step * kAnythingWidth /
        (kPi * column.small * root * (kAnythingWidth * kAnythingWidth + far * far));
    cell.chances = {marginal, boost * 0.375 * u * u * std::sqrt(u) * step / column.wide_spread,
                    boost * anything, is_code(x) * column.code_chance};
    cell.masses = masses(predictions_[j], interval);
    cell.truth = cell.masses.blended(blends_[j]) + kLeastTruth * anything + 1e-290;
    double likeliest = 0;
    blind_[j] = cell.truth;
    for (int e = 0; e < kBlindMistakes; ++e) {
      cell.chances[e] *= column.exposure;
      likeliest = std::max(likeliest, cell.chances[e]);
      blind_[j] += column.rates[e] * cell.chances[e];
    }
    cell.is_doubtful = likeliest > model_.doubt * cell.truth * std::min(cell.notation.weight, 1.0);
    cell.original_weight = 0;
  }

  bool is_tried(Index j, double value) const {
    const Column& column = model_.columns[j];
    return (column.least_tried <= value) & (value <= column.most_tried) & (value != x_[j]);
  }

  // That cell j truly holds `value`, on the footing of its own value's notation.
  double chance_of(Index j, double value, const Notation& notation) const {
    const Interval interval(model_.scales, j, value);
    return masses(predictions_[j], interval).blended(blends_[j]) * notation.weight /
           cells_[j].notation.weight;
  }

  void add(Index j, Mistake mistake, double original, double chance) {
    Cell& cell = cells_[j];
    cell.chances[mistake] += chance;
    const double weight = chance * model_.columns[j].rates[mistake];
    if (weight > cell.original_weight) cell.original = original, cell.original_weight = weight;
  }

  void try_factors(Index j) {
    constexpr double kFactors[] = {10, 100, 1000, 0.1, 0.01, 0.001, -1};
    for (const double factor : kFactors) {
      const double original = x_[j] / factor;
      if (!is_tried(j, original)) continue;
      const Notation notation = notation_of(model_, j, original);
      if (!notation.is_on_step) continue;
      // A rounded original gives one value, and any other a range that the factor stretches.
      const double stretch = model_.columns[j].is_rounded != 0 ? 1 : std::abs(factor);
      add(j, kFactor, original, chance_of(j, original, notation) / (stretch * std::size(kFactors)));
    }
  }

  // Swaps neighbours among the first five digits, and the first with an unwritten 0 before it.
  void try_digits(Index j) {
    const double per_step = model_.columns[j].per_step, units = std::abs(x_[j]) * per_step;
    if (!(units < 1e15) || !cells_[j].notation.is_on_step) return;
    int digits[18] = {}, count = 0;
    double place = 1;
    for (auto rest = std::int64_t(units + 0.5); rest > 0; rest /= 10, place *= 10) {
      digits[count++] = int(rest % 10);
    }
    const double pairs = std::clamp(count - 1, 1, 4);
    for (int at = count - 1; at >= std::max(count - 5, 0); --at) {
      place /= 10;
      if (at == count - 2 && digits[at] == 0) continue;  // that original would begin with a 0
      const double change = 9 * (digits[at] - digits[at + 1]) * place / per_step;
      const double original = x_[j] + (x_[j] < 0 ? -change : change);
      if (!is_tried(j, original)) continue;
      add(j, kDigits, original, chance_of(j, original, notation_of(model_, j, original)) / pairs);
    }
  }

  // Each cell must truly hold the other's value, which then needs no other explanation.
  // Where each predicts the other, that can only be judged with both left out.
  void try_swap(Index j, Index k) {
    if (model_.columns[j].is_tied[k - j - 1] != 0 && !(is_out_[j] && is_out_[k])) return;
    if (!(is_tried(j, x_[k]) && is_tried(k, x_[j]) && !std::isnan(x_[j] + x_[k]))) return;
    const double partner = (k == j + 1 ? 0.25 : 0) + 0.5 / double(p_ - 1);
    const double both = partner * chance_of(j, x_[k], notation_of(model_, j, x_[k])) *
                        chance_of(k, x_[j], notation_of(model_, k, x_[j]));
    add(j, kSwap, x_[k], both / blind_[k]);
    add(k, kSwap, x_[j], both / blind_[j]);
  }

  const MistakeModel& model_;
  const std::vector<Blend>& blends_;
  const Index p_;
  const double* x_ = nullptr;
  const bool* is_out_ = nullptr;
  const Prediction* predictions_ = nullptr;
  std::vector<Cell> cells_;
  std::vector<double> blind_;    // each value's chance, if it is true or a blind mistake
  std::vector<double> centres_;  // in asinh
};

}  // namespace detail
}  // namespace steadfit::cleaning
