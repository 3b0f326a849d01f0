// LDL4C's objective T and its gradient. This is the header that a C++ program includes:
//
//   const ldl::PackedRows<double> rows(x);
//   const ldl::PackedTargets<double> targets(d);
//   ldl::Objective<losses::Absolute> objective{{/*smoothing*/ 0.01}, {/*width*/ 0.1, /*weight*/
//   1}}; const double t = ldl::evaluate(rows.view(), targets.view(), theta, objective,
//   gradient).exact;
#pragma once

#include "steadfit/ldl/pass.hpp"
#include "steadfit/losses/all.hpp"
#include "steadfit/losses/margin.hpp"

namespace steadfit::ldl {

// T = sum over rows of weight * ([entropy *] loss + margin) + alpha / 2 |W|^2.
template <class Loss>
struct Objective {
  Loss loss;
  losses::Margin margin{};
  bool entropy_weighting = true;
  double alpha = 0;
};

// The rows' part of T, as `evaluate_rows` calls it.
template <class T, class Loss>
class RowTerms {
  using V = losses::Samples<T>;
  using Row = losses::Prediction<T>;
  static constexpr int kPanels = losses::kPanels;

 public:
  RowTerms(const Objective<Loss>& objective, Panels<const T> targets)
      : objective_(objective),
        targets_(targets),
        labels_(targets.cols - kExtraColumns),
        scratch_(2 * labels_ * V::kLanes) {}

  Value operator()(Panels<T> logits, Index first_panel) const {
    losses::Values<T> total{T(0), T(0)};
    for (Index panel = 0; panel < logits.count; panel += kPanels) {
      add_terms(logits.template group<kPanels>(panel),
                targets_.template group<kPanels>(first_panel + panel), total);
    }
    return {sum(total.smooth), sum(total.exact)};
  }

 private:
  void add_terms(const typename Row::Columns logits, const typename Row::Targets targets,
                 losses::Values<T>& total) const {
    const Panels<T> scratch{scratch_.data(), kPanels, 2 * labels_};
    Row row(labels_, logits, targets, scratch.template group<kPanels>(0),
            scratch.template group<kPanels>(0, labels_));
    const V weight = objective_.entropy_weighting ? row.weight() * row.entropy() : row.weight();
    const losses::Values<T> loss = objective_.loss(row);
    total.smooth += weight * loss.smooth;
    total.exact += weight * loss.exact;

    // A gradient g on ln h is g - h sum(g) on the logits.
    V offset = T(0) - weight * row.gradient_total();
    if (objective_.margin.weight == 0) {
      for (Index j = 0; j < row.labels; ++j) {
        logits.set(j, mul_add(weight, row.gradient(j), row.h(j) * offset));
      }
      return;
    }
    const auto direction = logits;  // which the loss has finished with
    const auto margin = objective_.margin(row, direction);
    total.smooth += margin.value.smooth;
    total.exact += margin.value.exact;
    offset = offset - margin.along_h;
    for (Index j = 0; j < row.labels; ++j) {
      const V on_h = mul_add(margin.scale, direction[j], offset);
      logits.set(j, mul_add(weight, row.gradient(j), row.h(j) * on_h));
    }
  }

  Objective<Loss> objective_;
  Panels<const T> targets_;
  Index labels_;
  Buffer<T> scratch_;
};

// `theta` and `gradient` have a row a label, and a column a feature and then the intercept.
template <class Rows, class Loss>
Value evaluate(const Rows& rows, Panels<const typename Rows::Scalar> targets,
               Matrix<const double> theta, const Objective<Loss>& objective,
               Matrix<double> gradient, Execution execution = {}) {
  const auto make_terms = [&] { return RowTerms<typename Rows::Scalar, Loss>(objective, targets); };
  Value value = evaluate_rows(rows, theta, make_terms, gradient, execution);
  if (objective.alpha == 0) return value;
  for (Index j = 0; j < theta.rows; ++j) {
    const Eigen::Map<const Eigen::VectorXd> weights(theta[j], rows.features);
    Eigen::Map<Eigen::VectorXd>(gradient[j], rows.features) += objective.alpha * weights;
    const double penalty = objective.alpha / 2 * weights.squaredNorm();
    value += {penalty, penalty};
  }
  return value;
}

}  // namespace steadfit::ldl
