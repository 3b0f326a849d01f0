// The odds that each cell is wrong, given which other cells of its row are trusted, and what
// belongs in it.
#pragma once

#include "steadfit/cleaning/leave_out.hpp"
#include "steadfit/cleaning/mistakes.hpp"

namespace steadfit::cleaning {

constexpr int kParts = kScales * kTails + kMistakes;

// `Levels` in _backend/types/cleaning.py describes the fields.
struct LevelModel {
  const double *shares, *rates;
  Matrix<const double> lifts;
  double least_chance;
};

struct Rows {
  Matrix<const double> numbers;  // NaN for a hole
  Matrix<const RowId> terms;     // negative for a hole
  Matrix<const bool> out;        // for the numbers and then the categories: which are distrusted
};

// `Evidence` in _backend/types/cleaning.py describes the fields. A null pointer is not written.
struct Evidence {
  Matrix<double> odds, levels;
  Matrix<std::int8_t> reasons;
  double* suggestions;
  float* parts;
  const double* quantile_levels;
  double* quantiles;
  Index n_quantiles;
};

namespace detail {

class RowWeigher {
 public:
  RowWeigher(const Rows& rows, const MistakeModel& model, const std::vector<Blend>& blends,
             const Evidence& out)
      : p(rows.numbers.cols),
        intervals(p),
        is_in(p),
        predictions(p),
        rows_(rows),
        model_(model),
        blends_(blends),
        out_(out),
        marginals_(p),
        cut_(p),
        mistakes_(model, blends) {}

  void scale(Index i) {
    for (Index j = 0; j < p; ++j) {
      const double x = rows_.numbers[i][j];
      is_in[j] = !std::isnan(x) && !rows_.out[i][j];
      if (std::isnan(x)) continue;
      intervals[j] = Interval(model_.scales, j, x);
      marginals_[j] = cut_(j, intervals[j]);
    }
  }

  // Once `predictions` are set.
  void weigh(Index i) {
    const double* x = rows_.numbers[i];
    mistakes_.weigh(x, rows_.out[i], intervals.data(), marginals_.data(), predictions.data());
    for (Index j = 0; j < p; ++j) {
      const Index at = i * p + j;
      const double wrong = std::isnan(x[j]) ? 0 : chance_if_wrong(j, out_.reasons[i][j]);
      if (std::isnan(x[j])) out_.reasons[i][j] = kOtherRow;
      out_.odds[i][j] = wrong > 0 ? wrong / mistakes_[j].truth : 0;
      if (out_.suggestions) {
        out_.suggestions[at] = is_in[j] && out_.odds[i][j] <= 1 ? x[j] : suggest(j, x[j], wrong);
      }
      if (out_.parts) write_parts(j, x[j], out_.parts + (j * rows_.numbers.rows + i) * kParts);
      for (Index k = at * out_.n_quantiles; k < (at + 1) * out_.n_quantiles; ++k) {
        const double level = out_.quantile_levels[k];
        out_.quantiles[k] = std::isnan(level) ? level : limited_quantile(j, level);
      }
    }
  }

  const Index p;
  std::vector<Interval> intervals;
  std::vector<char> is_in;
  std::vector<Prediction> predictions;

 private:
  // `reason` is the mistake that has over half of it, if any, and otherwise `kOtherRow`.
  double chance_if_wrong(Index j, std::int8_t& reason) const {
    double weights[kMistakes], total = 0;
    for (int e = 0; e < kMistakes; ++e) {
      total += weights[e] = model_.columns[j].rates[e] * mistakes_[j].chances[e];
    }
    int likeliest = 0;
    for (int e = 1; e < kMistakes; ++e) likeliest += e * (2 * weights[e] > total);
    reason = std::int8_t(likeliest);
    return total;
  }

  double limited_quantile(Index j, double level) const {
    const double value = quantile(predictions[j], blends_[j], model_.scales, j, level);
    return std::min(std::max(value, model_.columns[j].lowest), model_.columns[j].highest);
  }

  // A hole gets the median of the scales' means, which no one scale can carry away. Only the
  // column's own scale keeps a sum exact, so it counts for more where it fits best.
  double suggest(Index j, double x, double wrong) const {
    if (!std::isnan(x)) {
      const auto& cell = mistakes_[j];
      return 2 * cell.original_weight > wrong ? cell.original : limited_quantile(j, 0.5);
    }
    const Column& column = model_.columns[j];
    double m[kScales];
    means_in_units(predictions[j], model_.scales, j, column.lowest, column.highest, m);
    const double median = std::max(std::min(m[0], m[1]), std::min(std::max(m[0], m[1]), m[2]));
    return median + column.linear_pull * (m[2] - median);
  }

  void write_parts(Index j, double x, float* to) const {
    if (std::isnan(x)) return void(std::fill_n(to, kParts, 0.0f));
    const auto& cell = mistakes_[j];
    double parts[kParts], total = 1e-290;
    for (int s = 0; s < kScales; ++s) {
      parts[s * kTails] = std::max(sum_of_scale(cell.masses.heavy, s), 0.0);
      parts[s * kTails + 1] = std::max(sum_of_scale(cell.masses.light, s), 0.0);
    }
    std::copy(cell.chances.begin(), cell.chances.end(), parts + kScales * kTails);
    for (const double part : parts) total += part;
    const double scale = 1 / total;
    // The small number keeps float32 away from its slow subnormal numbers.
    for (int k = 0; k < kParts; ++k) to[k] = float(parts[k] * scale + 1e-20);
  }

  const Rows& rows_;
  const MistakeModel& model_;
  const std::vector<Blend>& blends_;
  const Evidence& out_;
  std::vector<double> marginals_;
  NormalCutter cut_;
  RowMistakes mistakes_;
};

// Lifts each level's probability by the trusted levels, and writes each category's odds. A wrong
// level is any other than the true one, by its frequency. One without a share is never the true.
inline void weigh_levels(const Mixture& mixture, const LevelModel& model, const RowId* written,
                         const RowId* trusted, double* levels, double* odds) {
  levels[0] = 1;
  for (Index c = 0; c < mixture.categories; ++c) {
    if (trusted[c] < 0) continue;
    for (Index t = 1; t < mixture.terms(); ++t) levels[t] *= model.lifts[trusted[c]][t];
  }
  for (Index c = 0; c < mixture.categories; ++c) {
    const Index first = mixture.first_terms[c], end = mixture.first_terms[c + 1], own = written[c];
    const double scale = 1 / std::accumulate(levels + first, levels + end, 0.0);
    double others = 0;
    for (Index t = first; t < end; ++t) {
      levels[t] *= scale;
      if (t != own && model.shares[t] > 0)
        others += levels[t] / std::max(1 - model.shares[t], 1e-9);
    }
    if (own < 0) {
      odds[c] = 0;
      continue;
    }
    const double truth = levels[own] + model.least_chance * model.shares[own] + 1e-290;
    odds[c] = model.rates[c] * model.shares[own] * others / truth;
  }
}

inline std::vector<Blend> blends_of(const MistakeModel& model) {
  std::vector<Blend> blends;
  for (Index j = 0; j < model.scales.knots.rows; ++j) blends.emplace_back(model.columns[j].blend);
  return blends;
}

inline double weighing_work(const Rows& rows, const Evidence& out) {
  return double(rows.numbers.cols) * (3000 + 6000 * out.n_quantiles);
}

}  // namespace detail

// For rows that a mixture predicts.
inline void weigh_cells(const Rows& rows, const MistakeModel& model, const Mixture& mixture,
                        const LevelModel& levels, const Evidence& out, Execution execution) {
  const Index p = mixture.p, q = mixture.categories;
  const detail::LevelTables tables(mixture);
  const auto blends = detail::blends_of(model);
  const double work =
      detail::weighing_work(rows, out) + kLanes * (p + 20.0) * (p + 3 * mixture.terms());
  parallel_rows(execution, rows.numbers.rows, work, [&](Index begin, Index end) {
    detail::RowWeigher row(rows, model, blends, out);
    detail::LeaveOneOut predictor(mixture, tables);
    std::vector<RowId> trusted(q);
    for (Index i = begin; i < end; ++i) {
      for (Index c = 0; c < q; ++c) trusted[c] = rows.out[i][p + c] ? -1 : rows.terms[i][c];
      row.scale(i);
      predictor.predict(row.intervals.data(), row.is_in.data(), trusted.data(),
                        row.predictions.data(), out.levels[i]);
      row.weigh(i);
      detail::weigh_levels(mixture, levels, rows.terms[i], trusted.data(), out.levels[i],
                           out.odds[i] + p);
    }
  });
}

// For rows of numbers whose `centres` and `spreads` (rows x p x scales) another model has given.
inline void weigh_predicted_cells(const Rows& rows, const MistakeModel& model,
                                  const double* centres, const double* spreads, const Evidence& out,
                                  Execution execution) {
  const auto blends = detail::blends_of(model);
  const double work = detail::weighing_work(rows, out);
  double first[kLanes] = {};
  for (int s = 0; s < kScales; ++s) first[s * kComponents] = 1;
  parallel_rows(execution, rows.numbers.rows, work, [&](Index begin, Index end) {
    detail::RowWeigher row(rows, model, blends, out);
    for (Index i = begin; i < end; ++i) {
      row.scale(i);
      for (Index j = 0; j < row.p; ++j) {
        const Index at = (i * row.p + j) * kScales;
        row.predictions[j] = {Lanes::load(first),
                              detail::by_scale([=](int s) { return centres[at + s]; }),
                              detail::by_scale([=](int s) { return 1 / spreads[at + s]; })};
      }
      row.weigh(i);
      out.levels[i][0] = 1;
    }
  });
}

}  // namespace steadfit::cleaning
