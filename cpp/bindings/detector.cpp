#include "centred.hpp"
#include "steadfit/detector/scores.hpp"

namespace steadfit::bindings {
namespace {

using detector::NoveltyScorer;
using detector::OutlierScorer;
using Floats = Array<float>;
using Three = std::tuple<Doubles, Doubles, Doubles>;

detector::Units as_units(const Three& parts, Index p) {
  const auto& [centre, scale, limit] = parts;
  return {vector(centre, p), vector(scale, p), vector(limit, p)};
}

detector::Symmetric as_symmetric(const Three& parts, Index p) {
  const auto& [diagonal, axes, strengths] = parts;
  const auto rows = matrix(axes, -1, p);
  return {vector(diagonal, p), rows, vector(strengths, rows.rows)};
}

OutlierScorer outlier_scorer(const Three& units, const Doubles& mean, const Three& precision,
                             const Floats& references, Index n_trusted, Index first_regular,
                             Index k_trusted, Index k_regular, const Doubles& weights) {
  const auto rows = matrix(references);
  require(rows.cols > 0 && 0 < k_trusted && k_trusted < n_trusted && n_trusted <= rows.rows &&
              (first_regular == 0 || first_regular == n_trusted) && 0 < k_regular &&
              k_regular < rows.rows - first_regular,
          "there are too few references");
  return {as_units(units, rows.cols),
          vector(mean, rows.cols),
          as_symmetric(precision, rows.cols),
          rows,
          {0, n_trusted, k_trusted},
          {first_regular, rows.rows, k_regular},
          vector(weights, OutlierScorer::kTerms)};
}

NoveltyScorer novelty_scorer(const Three& units, const Three& stretch, const Floats& references,
                             Index k) {
  const auto rows = matrix(references);
  require(rows.cols > 0 && 0 < k && k < rows.rows, "there are too few references");
  return {as_units(units, rows.cols), as_symmetric(stretch, rows.cols), rows, k};
}

// A number, or `Width` of them, for each row; and whether every row was finite.
template <class Scorer, Index Width>
py::tuple score(const Scorer& scorer, const py::array& x, int threads) {
  return with_strided(x, [&](const auto& rows) {
    require(rows.cols == scorer.features(), "X has the wrong number of columns");
    Doubles scores = Width == 1 ? Doubles(rows.rows) : Doubles({rows.rows, Width});
    const Matrix<double> out{scores.mutable_data(), rows.rows, Width};
    const bool is_complete = run(threads, [&](Execution e) { return scorer.score(rows, out, e); });
    return py::make_tuple(scores, is_complete);
  });
}

py::tuple nearest_references(const Floats& references, const Floats& table, Index k, bool with_ids,
                             int threads) {
  const auto known = matrix(references), rows = matrix(table, -1, known.cols);
  require(0 < k && k <= known.rows && known.rows <= detector::kMostReferences,
          "there are too few or too many references");
  Ids ids({with_ids ? rows.rows : 0, k});
  Doubles squared({rows.rows, k});
  RowId* out_ids = with_ids ? ids.mutable_data() : nullptr;
  const auto out = writable(squared);
  run(threads, [&](Execution e) { detector::nearest_references(known, rows, out_ids, out, e); });
  return py::make_tuple(ids, squared);
}

Doubles mean_squared_gaps(const Floats& references, const Floats& table, const Ids& neighbors,
                          int threads) {
  const auto known = matrix(references), rows = matrix(table, -1, known.cols);
  const auto ids = matrix(neighbors, rows.rows);
  const auto is_reference = [&](RowId id) { return 0 <= id && id < known.rows; };
  require(ids.cols > 0 && std::all_of(ids.data, ids.data + ids.size(), is_reference),
          "an id is out of range");
  Doubles gaps({rows.rows, rows.cols});
  const auto out = writable(gaps);
  run(threads, [&](Execution e) { detector::mean_squared_gaps(known, rows, ids, out, e); });
  return gaps;
}

}  // namespace

void bind_detector(py::module_& module) {
  // Local, because a process may load one build for each instruction set.
  py::class_<OutlierScorer>(module, "OutlierScorer", py::module_local())
      .def(py::init(&outlier_scorer))
      .def("scores", score<OutlierScorer, 1>)
      .def("terms", score<OutlierScorer, OutlierScorer::kTerms>);
  py::class_<NoveltyScorer>(module, "NoveltyScorer", py::module_local())
      .def(py::init(&novelty_scorer))
      .def("scores", score<NoveltyScorer, 1>);
  module.def("nearest_references", nearest_references);
  module.def("mean_squared_gaps", mean_squared_gaps);
}

}  // namespace steadfit::bindings
