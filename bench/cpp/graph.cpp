// RGDR's graph kernels, with 10 neighbours a row. Arguments are rows / dimensions.
#include "harness.hpp"
#include "steadfit/graph/approximate.hpp"
#include "steadfit/graph/connect.hpp"
#include "steadfit/graph/exact.hpp"
#include "steadfit/graph/settle.hpp"

namespace steadfit::bench {
namespace {

// Uniform points in tree order, with their exact neighbours and their graph.
struct Graph {
  explicit Graph(const benchmark::State& state) : n(rows(state.range(0))), d(state.range(1)) {
    graph::tree_order(unordered.in(), order.data(), {});
    for (Index i = 0; i < n; ++i) std::copy_n(unordered.view[order.data()[i]], d, z.view[i]);
    graph::nearest_neighbors(z.in(), z.in(), true, nullptr, {ids.view, distances.view}, {});
    connect();
  }

  double connect() const {
    return graph::connect(z.in(), ids.in(), 4.0 * d, 4.0 * d, new_ids.view, strengths.view, {});
  }
  graph::Neighbors out() const { return {new_ids.view, distances.view}; }
  double search_bytes() const { return z.bytes() + ids.bytes() + distances.bytes(); }

  Index n, d, k = 10;
  Array<double> unordered = Array<double>::uniform(n, d), z{n, d};
  Array<RowId> order{1, n}, ids{n, k}, new_ids{n, k};
  Array<double> distances{n, k}, strengths{n, k};
};

template <bool Hinted>
void exact_neighbors(benchmark::State& state) {
  const Graph g(state);
  measure(state, {2.0 * g.n * g.n * g.d, g.search_bytes(), true}, [&] {
    graph::nearest_neighbors(g.z.in(), g.z.in(), true, Hinted ? g.ids.data() : nullptr, g.out(),
                             {});
  });
}
STEADFIT_BENCHMARK(exact_neighbors<false>)->Args({20000, 16})->Args({20000, 64});
STEADFIT_BENCHMARK(exact_neighbors<true>)->Args({1797, 10})->Args({20000, 10});

void tree_order(benchmark::State& state) {
  const Graph g(state);
  measure(state, {0, g.z.bytes()},
          [&] { graph::tree_order(g.unordered.in(), g.order.data(), {}); });
}
STEADFIT_BENCHMARK(tree_order)->Args({50000, 10});

void beam_search(benchmark::State& state) {
  const Graph g(state);
  constexpr Index kBeam = 48;
  measure(state, {3.0 * g.n * kBeam * graph::kGroupSize * g.d, g.search_bytes(), true}, [&] {
    graph::approximate_neighbors(g.z.in(), g.z.in(), true, nullptr, kBeam, g.out(), {});
  });
}
STEADFIT_BENCHMARK(beam_search)->Args({50000, 10});

void connect_candidates(benchmark::State& state) {
  const Graph g(state);
  measure(state, {(3.0 * g.d + 12) * g.n * g.k, g.search_bytes() + g.ids.bytes()},
          [&] { benchmark::DoNotOptimize(g.connect()); });
}
STEADFIT_BENCHMARK(connect_candidates)->Args({1797, 10})->Args({50000, 10});

// With no steps of conjugate gradients, it is one Jacobi step.
template <int Steps>
void smooth(benchmark::State& state) {
  const Graph g(state);
  const auto b = Array<double>::uniform(1, g.n, 0.01, 1);
  const graph::SmoothingSystem system{
      {g.new_ids.in(), g.strengths.data()}, b.data(), 1.0, g.z.in()};
  const Array<double> z(g.n, g.d), shifts(1, g.n),
      scratch(1, graph::smoothing_scratch(g.n, g.d, Steps));
  const double edges = double(g.n * g.k), products = Steps + 1;
  const Cost cost{products * (4 * edges + 12 * g.n) * g.d, products * (12 * edges + 3 * z.bytes())};
  measure(state, cost, [&] {
    graph::smooth(system, g.z.in(), 0, Steps, scratch.data(), z.view, shifts.data(), {});
  });
}
STEADFIT_BENCHMARK(smooth<0>)->Args({50000, 10});
STEADFIT_BENCHMARK(smooth<10>)->Args({1797, 10})->Args({50000, 10});

// Four steps for every tenth row.
void settle(benchmark::State& state) {
  const Graph g(state);
  const auto b = Array<double>::uniform(1, g.n, 0.01, 1);
  const graph::SmoothingSystem system{
      {g.new_ids.in(), g.strengths.data()}, b.data(), 0.1, g.z.in()};
  const graph::EdgeRule rule{g.ids.in(), 4.0 * g.d, 4.0 * g.d};
  std::vector<RowId> loose;
  for (RowId row = 0; row < g.n; row += 10) loose.push_back(row);
  const Array<double> z(g.n, g.d);
  std::copy_n(g.z.data(), g.z.view.size(), z.data());
  measure(state, {4 * 7.0 * g.d * g.k * loose.size(), g.search_bytes()},
          [&] { graph::settle(system, rule, loose.data(), Index(loose.size()), 4, z.view, {}); });
}
STEADFIT_BENCHMARK(settle)->Args({50000, 10});

}  // namespace
}  // namespace steadfit::bench
