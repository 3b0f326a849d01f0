#include "arrays.hpp"
#include "steadfit/cleaning/em.hpp"
#include "steadfit/cleaning/weigh.hpp"

namespace steadfit::bindings {
namespace {

using cleaning::kComponents;
using cleaning::kScales;

// As the tuples of these names in _backend/types/cleaning.py.
using ScaleFields = std::tuple<Doubles, Doubles, Doubles, Doubles>;
using MixtureFields = std::tuple<Doubles, Doubles, Doubles, Ids, int>;
using ShrinkageFields = std::tuple<int, double, double, double, double, double>;
using MistakeFields = std::tuple<ScaleFields, Doubles, Doubles, double>;
using LevelFields = std::tuple<Doubles, Doubles, Doubles, double>;
using RowFields = std::tuple<Doubles, Ids, Array<bool>>;
using RequestFields = std::tuple<bool, bool, std::optional<Doubles>>;

template <class T>
const T* shaped(const Array<T>& a, std::initializer_list<Index> shape) {
  require(std::equal(shape.begin(), shape.end(), a.shape(), a.shape() + a.ndim()),
          "an array has the wrong shape");
  return a.data();
}

cleaning::Scales scales_of(const ScaleFields& fields) {
  const auto& [knots, heights, steps, bounds] = fields;
  const auto x = matrix(knots);
  require(x.cols >= 2, "a scale needs two knots");
  return {x, shaped(heights, {x.rows, x.cols, kScales}), vector(steps, x.rows),
          matrix(bounds, x.rows, 2)};
}

cleaning::Mixture mixture_of(const MixtureFields& fields) {
  using cleaning::detail::load_lanes;
  const auto& [log_shares, coefficients, precision, first_terms, dof] = fields;
  require(precision.ndim() == 4 && first_terms.size() > 0 && dof > 1, "there is no mixture");
  const Index p = precision.shape(0), q = first_terms.size() - 1;
  const RowId* first = first_terms.data();
  require(first[0] == 1 &&
              std::adjacent_find(first, first + q + 1, std::greater_equal<>()) == first + q + 1,
          "a category has no levels");
  const Index terms = first[q];
  return {load_lanes(shaped(log_shares, {terms, kScales, kComponents}), terms),
          load_lanes(shaped(coefficients, {terms, p, kScales, kComponents}), terms * p),
          load_lanes(shaped(precision, {p, p, kScales, kComponents}), p * p),
          first,
          p,
          q,
          dof};
}

void require_own_levels(Matrix<const RowId> terms, const cleaning::Mixture& m) {
  bool is_valid = terms.cols == m.categories;
  for (Index i = 0; i < terms.rows && is_valid; ++i) {
    for (Index c = 0; c < terms.cols; ++c) {
      const RowId term = terms[i][c];
      is_valid &= (term < 0) | ((m.first_terms[c] <= term) & (term < m.first_terms[c + 1]));
    }
  }
  require(is_valid, "a level is not of its category");
}

Doubles scale_cells(const Doubles& numbers, const ScaleFields& fields, int threads) {
  const auto scales = scales_of(fields);
  const auto x = matrix(numbers, -1, scales.knots.rows);
  Doubles result({x.rows, x.cols, Index(2), Index(kScales)});
  auto* const out = reinterpret_cast<cleaning::Scaled*>(result.mutable_data());
  run(threads, [&](Execution e) { cleaning::scale_cells(x, scales, out, e); });
  return result;
}

py::tuple improve_mixture(const Doubles& scaled, const Ids& terms, const MixtureFields& fields,
                          const ShrinkageFields& priors, int rounds, int threads) {
  auto m = mixture_of(fields);
  const auto levels = matrix(terms);
  require_own_levels(levels, m);
  require(levels.rows > 0, "there are no rows");
  const double* numbers = shaped(scaled, {levels.rows, m.p, 2, kScales});
  const cleaning::TrainingRows rows{reinterpret_cast<const cleaning::Scaled*>(numbers), levels};
  const auto shrinkage = std::apply([](auto... a) { return cleaning::Shrinkage{a...}; }, priors);
  run(threads, [&](Execution e) { cleaning::improve_mixture(rows, shrinkage, rounds, m, e); });
  const auto like = [](const Doubles& old, const cleaning::LaneVector& lanes) {
    Doubles result(std::vector<Index>(old.shape(), old.shape() + old.ndim()));
    cleaning::detail::store_lanes(lanes, result.mutable_data());
    return result;
  };
  return py::make_tuple(like(std::get<0>(fields), m.log_shares),
                        like(std::get<1>(fields), m.coefficients),
                        like(std::get<2>(fields), m.precision));
}

// Allocates the evidence, and has weigh(rows, model, evidence) fill it.
template <class Weigh>
py::tuple weigh_with(const RowFields& row_fields, const MistakeFields& fields, Index n_terms,
                     const RequestFields& request, Weigh&& weigh) {
  const auto& [numbers, terms, out] = row_fields;
  const auto& [scale_fields, columns, atoms, doubt] = fields;
  const auto& [suggests, has_parts, quantile_levels] = request;
  const auto scales = scales_of(scale_fields);
  const auto x = matrix(numbers, -1, scales.knots.rows);
  const Index n = x.rows, p = x.cols, q = matrix(terms, n).cols;
  const cleaning::Rows rows{x, matrix(terms), matrix(out, n, p + q)};
  const double* facts = shaped(columns, {p, sizeof(cleaning::Column) / sizeof(double)});
  const cleaning::MistakeModel model{scales, reinterpret_cast<const cleaning::Column*>(facts),
                                     matrix(atoms, p), doubt};
  const Index count =
      quantile_levels && quantile_levels->ndim() == 3 ? quantile_levels->shape(2) : 0;
  Doubles odds({n, p + q}), levels({n, n_terms}), suggestions({n, p * suggests});
  Doubles quantiles({n, p, count});
  Array<std::int8_t> reasons({n, p});
  Array<float> parts({p, n * has_parts, Index(cleaning::kParts)});
  weigh(rows, model,
        cleaning::Evidence{writable(odds), writable(levels), writable(reasons),
                           suggests ? suggestions.mutable_data() : nullptr,
                           has_parts ? parts.mutable_data() : nullptr,
                           quantile_levels ? shaped(*quantile_levels, {n, p, count}) : nullptr,
                           quantiles.mutable_data(), count});
  return py::make_tuple(odds, levels, reasons, suggestions, quantiles, parts);
}

py::tuple weigh_cells(const RowFields& row_fields, const MistakeFields& mistakes,
                      const MixtureFields& mixture_fields, const LevelFields& level_fields,
                      const RequestFields& request, int threads) {
  const auto m = mixture_of(mixture_fields);
  const auto& [shares, rates, lifts, least_chance] = level_fields;
  const cleaning::LevelModel levels{vector(shares, m.terms()), vector(rates, m.categories),
                                    matrix(lifts, m.terms(), m.terms()), least_chance};
  const auto weigh = [&](const cleaning::Rows& rows, const auto& model, const auto& out) {
    require(rows.numbers.cols == m.p, "the mixture is of other columns");
    require_own_levels(rows.terms, m);
    run(threads, [&](Execution e) { cleaning::weigh_cells(rows, model, m, levels, out, e); });
  };
  return weigh_with(row_fields, mistakes, m.terms(), request, weigh);
}

py::tuple weigh_predicted_cells(const RowFields& row_fields, const MistakeFields& mistakes,
                                const Doubles& centres, const Doubles& spreads,
                                const RequestFields& request, int threads) {
  const auto weigh = [&](const cleaning::Rows& rows, const auto& model, const auto& out) {
    require(rows.terms.cols == 0, "categories need a mixture");
    const double* at = shaped(centres, {rows.numbers.rows, rows.numbers.cols, kScales});
    const double* by = shaped(spreads, {rows.numbers.rows, rows.numbers.cols, kScales});
    run(threads,
        [&](Execution e) { cleaning::weigh_predicted_cells(rows, model, at, by, out, e); });
  };
  return weigh_with(row_fields, mistakes, 1, request, weigh);
}

}  // namespace

void bind_cleaning(py::module_& module) {
  module.def("scale_cells", scale_cells);
  module.def("improve_mixture", improve_mixture);
  module.def("weigh_cells", weigh_cells);
  module.def("weigh_predicted_cells", weigh_predicted_cells);
}

}  // namespace steadfit::bindings
