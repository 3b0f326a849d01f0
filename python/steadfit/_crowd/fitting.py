"""The steps of CrowdLDL4C's fit.

1. Learn the voters with a classifier at the usual penalty, for a first consensus.
2. Choose the features and the penalty by how well they predict held-out items' votes.
3. Learn the voters again with those, and find the consensus.
4. Fit the classifier to the consensus.

Labels and distributions are their own consensus, and skip steps 1 and 3.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from steadfit._backend import Backend
from steadfit._crowd.consensus import Learned, find_consensus, learn_voters, learn_voters_afresh
from steadfit._crowd.likelihood import JointFit, VoteLikelihood
from steadfit._labels import apply_class_weights, class_weights
from steadfit._optim import Stopping
from steadfit._runtime import InMemory, Progress, require_memory
from steadfit._softmax import (
    FINEST_FLOAT32_TOL,
    ROUGHLY,
    USUAL_PENALTY,
    Choice,
    FeatureOptions,
    Judge,
    Mapped,
    Predictor,
    Rows,
    Search,
    Summary,
    fit_logistic,
    held_out_rows,
    intercept_shift,
    judge_by_shares,
    judge_by_votes,
    logistic_problem,
    make_feature_map,
    make_rows,
    penalty,
    require_memory_for_models,
    working_dtype,
)
from steadfit._typing import Array
from steadfit._voters import Confusions, CrowdTargets, caseload_evidence

# Each voter has a confusion matrix of their own while that takes at most a parameter for each
# vote, or so few that it costs nothing. Beyond, the votes could not fill the matrices anyway.
_FREE_PARAMETERS = 1 << 17
# L-BFGS keeps 10 vectors of parameters, and an evaluation about 15 more.
_BYTES_PER_PARAMETER = 25 * 8
# The first consensus only has to be good enough to choose by.
_FIRST_TOL = 1e-4
# Leaving out less than a tenth of many thousand rows changes the consensus too little to matter.
_NEARLY_ALL = 0.9
# A kernel model can fit a voter's mistakes as well as the truth, so the voters are learned with a
# linear one, unless that predicts held-out votes worse by this many nats an item.
_GAIN_TO_LEARN_VOTERS_BY_KERNEL = 0.15
# Beyond this many rows a second feature map costs much time and memory, so it must be asked for.
_MOST_ROWS_FOR_RIVALS = 10_000
# Below this share of non-zero values, as in text, all rows are about equally far apart.
_LEAST_DENSITY_TO_TRY_A_KERNEL = 0.25
# Many non-negative features with many zeros are often a network's activations or counts, in one
# unit, where a large variance marks a useful feature.
_LEAST_ACTIVATIONS, _DENSITY_OF_ACTIVATIONS = 32, (0.25, 0.8)


class Outcome(NamedTuple):
    predictor: Predictor
    alpha: float
    temperature: float
    confusions: Confusions
    consensus: Array
    history: list[float]
    converged: bool


@dataclass(frozen=True)
class CrowdFit:
    """`alpha` may be "auto", and so may the kernel of `options`."""

    rows: InMemory[Rows]  # with the shares of the votes
    targets: CrowdTargets
    summary: Summary
    options: FeatureOptions
    alpha: float | str
    class_weight: Any
    stopping: Stopping
    backend: Backend
    progress: Progress

    def run(self) -> Outcome:
        first_kernel = "linear" if self.options.kernel == "auto" else self.options.kernel
        mapped = self._map(self.options._replace(kernel=first_kernel))
        alpha = penalty(mapped, USUAL_PENALTY) if self.alpha == "auto" else float(self.alpha)
        usual = Choice(mapped, alpha)
        if self.targets.has_votes:
            return self._from_votes(usual)
        shares = self.targets.shares
        leaders = self._search(usual, lambda _: shares, lambda rows: judge_by_shares(shares[rows]))
        return self._classify(leaders[-1], shares.copy(), None)

    def _from_votes(self, usual: Choice) -> Outcome:
        votes, layout = self.targets.votes, self._layout()
        caseload = caseload_evidence(votes, *layout.leaning.shape)
        is_unheard_of = self.summary.label_mean == 0
        likelihood = VoteLikelihood(
            usual.mapped, votes, caseload, layout, is_unheard_of, usual.alpha, self.backend
        )
        roughly = self.stopping._replace(tol=max(self.stopping.tol, _FIRST_TOL))
        theta = logistic_problem(usual.mapped, self.rows.part, self.summary, self.backend).start()
        first = learn_voters_afresh(likelihood, theta, roughly, self.progress)
        likelihood, fit = first.likelihood, first.fit
        leaders = self._search_by_votes(usual, first, theta)
        del first  # and its posterior
        choice = _choice_for_voters(leaders)
        # The penalty at which the logits would come out as sharp by themselves.
        again = replace(likelihood, mapped=choice.mapped, alpha=choice.alpha / choice.sharpness)
        if choice.mapped is not usual.mapped and choice.theta is not None:
            fit = fit._replace(theta=choice.theta)
        again, fit = learn_voters(again, fit, self.stopping, self.progress)[:2]
        consensus = find_consensus(again, fit, roughly, self.progress)
        return self._classify(leaders[-1], consensus, fit)

    def _search_by_votes(self, usual: Choice, first: Learned, blank: Array) -> list[Choice]:
        """`blank` is a theta that knows nothing of any one row."""
        likelihood, fit, posterior = first

        def posterior_without(weights: Array) -> Array:
            """The first posterior has seen the held-out votes, and would pass them on."""
            if weights.sum() > _NEARLY_ALL * self.summary.weight:
                return posterior
            rest = replace(likelihood, votes=likelihood.votes._replace(weights=weights))
            return rest.posterior(rest.minimise(fit._replace(theta=blank), ROUGHLY, self.progress))

        def judge(rows: Array) -> Judge:
            return judge_by_votes(likelihood.evidence(fit.confusions)[rows])

        return self._search(usual, posterior_without, judge)

    def _search(
        self,
        usual: Choice,
        consensus: Callable[[Array], Array],
        make_judge: Callable[[Array], Judge],
    ) -> list[Choice]:
        if self.alpha != "auto":
            return [usual]
        weights = self.targets.votes.weights
        held_out = held_out_rows(usual.mapped, weights, self.options.seed, self.backend)
        if not held_out:
            return [usual]
        folds = []
        for rows in held_out:
            kept = weights.copy()
            kept[rows] = 0
            folds.append(make_rows(self.X, consensus(kept), kept, self.backend))
        scored = np.concatenate(held_out)
        search = Search(
            folds,
            held_out,
            weights[scored],
            self.summary,
            make_judge(scored),
            self.backend,
            self.progress,
        )
        return search.best_of(usual.mapped, self._rivals())

    def _rivals(self) -> Iterator[Callable[[Mapped], Mapped]]:
        """The other feature maps that "auto" allows, each as a change to the best so far."""
        summary, options = self.summary, self.options
        if summary.n_rows > _MOST_ROWS_FOR_RIVALS:
            return
        density = summary.density[summary.variance > 0].mean()
        low, high = _DENSITY_OF_ACTIVATIONS
        if (
            options.standardize == "auto"
            and len(summary.mean) >= _LEAST_ACTIVATIONS
            and low < density < high
            and self.X.min() >= 0
        ):
            yield lambda best: self._map(best.options._replace(standardize=False))
        if options.kernel == "auto" and density > _LEAST_DENSITY_TO_TRY_A_KERNEL:
            yield lambda best: self._map(best.options._replace(kernel="laplacian"))

    def _classify(self, choice: Choice, consensus: Array, joint: JointFit | None) -> Outcome:
        weights = self.targets.votes.weights
        factors = class_weights(self.class_weight, self.targets.classes, weights @ consensus)
        D, tilted = apply_class_weights(consensus, weights, factors)
        rows = make_rows(self.X, D, tilted * (weights.sum() / tilted.sum()), self.backend)
        problem = logistic_problem(choice.mapped, rows, self.summary, self.backend)
        start = choice.theta if factors is None else None
        solution = fit_logistic(problem, choice.alpha, start, self.stopping, self.progress)
        theta = choice.sharpness * solution.theta
        if choice.sharpness != 1:
            del problem  # and its packed targets
            logits = self.backend.logits(choice.mapped.rows, theta)
            theta[:, -1] += intercept_shift(logits, D, rows.weights)
        return Outcome(
            choice.mapped.features.predictor(theta),
            choice.alpha,
            1 / choice.sharpness,
            self._layout() if joint is None else joint.confusions,
            consensus,
            (joint or solution).history,
            (joint or solution).converged and solution.converged,
        )

    @property
    def X(self) -> Any:
        return self.rows.part.X

    def _map(self, options: FeatureOptions) -> Mapped:
        features = make_feature_map(self.rows, self.summary, options, self.backend)
        require_memory_for_models(self.summary, features)
        wanted = np.float32 if self.stopping.tol >= FINEST_FLOAT32_TOL else np.float64
        dtype = working_dtype(self.summary, features, wanted)
        return Mapped(options, features, features.pack(self.X, dtype, self.backend, 0))

    def _layout(self) -> Confusions:
        m, slots = len(self.targets.classes), len(self.targets.voters) + 1
        has_own = slots * m * m <= max(_FREE_PARAMETERS, len(self.targets.votes.labels))
        require_memory(
            _BYTES_PER_PARAMETER * m * (m + slots * (1 + m * has_own)),
            f"A model of {slots - 1:,} voters and {m:,} labels",
            "Check that voters holds the ids of people, and not of votes; or pass voters=None.",
        )
        return Confusions.usual(m, slots, has_own)


def _choice_for_voters(leaders: list[Choice]) -> Choice:
    best, runner_up = leaders[-1], leaders[max(len(leaders) - 2, 0)]
    is_kernel = best.mapped.options.kernel != "linear"
    if is_kernel and best.score < runner_up.score + _GAIN_TO_LEARN_VOTERS_BY_KERNEL:
        return runner_up
    return best
