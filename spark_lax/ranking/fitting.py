"""From comparisons to a ranking: the order of the passes, and the tables that they give."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from spark_lax.errors import SparkLaxWarning
from spark_lax.ranking import cautions, gold
from spark_lax.ranking.comparisons import Census, Comparisons, Passes
from spark_lax.ranking.covariance import Parameters, Sums, uncertainty_of
from spark_lax.ranking.head_to_head import PairSums, best_items, pair_sums, win_rates
from spark_lax.ranking.intervals import Uncertainty
from spark_lax.ranking.optimiser import Design, Fit, fit_bradley_terry
from spark_lax.ranking.outline import Outline, take_outline, why_no_side_bias
from spark_lax.ranking.workers import (
    Trait,
    WorkerSums,
    contradiction_columns,
    differ_in_taste,
    estimate_traits,
    trait_columns,
    worker_sums,
)

# Reliabilities that spread more than this mean camps of workers with opposed tastes.
_WIDEST_RELIABILITY_VARIANCE = 1.5


@dataclass(frozen=True, kw_only=True)
class FittedRanking:
    """The tables have ids as text, and the best item first."""

    census: Census
    items: pa.Table
    workers: pa.Table
    pairs: pa.Table
    # The tasks that have a vote, if tasks are named.
    tasks: int | None
    ties: int
    pieces: int
    is_corrected_by_gold: bool
    passes: int
    converged: bool
    warnings: list[SparkLaxWarning]


class _FinalSums(NamedTuple):
    scores: Sums
    workers: WorkerSums
    pairs: PairSums


class _Scored(NamedTuple):
    fit: Fit
    sums: _FinalSums
    uncertainty: Uncertainty
    mean_bias_variance: float


def fit_ranking(census: Census, passes: Passes, *, has_tasks: bool) -> FittedRanking:
    workers = len(census.workers)
    outline = take_outline(passes, len(census.items), workers)
    gold_needed = gold.gold_needed(len(census.items))
    corrects_by_gold = gold_needed is not None and census.gold >= gold_needed
    votes = passes
    if census.gold:
        votes = passes.map(partial(gold.without_gold if corrects_by_gold else gold.with_gold_as_votes, workers))

    side_problem = why_no_side_bias(outline.counts)
    design = Design(
        piece=outline.piece,
        votes=outline.counts.of_workers.sum(axis=0),
        # On two items, a reliability would only restate the worker's preference.
        fits_reliability=len(census.items) > 2 and workers > 1,
        fits_bias=side_problem is None,
    )
    shares_tasks = has_tasks and outline.counts.units < census.votes
    fit, sums, uncertainty, mean_bias_variance = _fit_with_best_weights(votes, design, has_tasks=shares_tasks)
    reliability, bias = estimate_traits(votes, fit, sums.workers)
    bias = Trait(bias.value, bias.variance + mean_bias_variance) if fit.design.fits_bias else _unknown(workers)

    warnings = cautions.about_the_design(census, outline, side_problem)
    uncorrected = uncertainty.centre
    scores = uncorrected
    pairs = win_rates(sums.pairs)
    if corrects_by_gold:
        correction = gold.correct_by_gold(passes, workers, scores)
        scores = correction.scores
        uncertainty = correction.uncertainty
        pairs = _with_corrected_rates(pairs, scores, uncertainty)
        warnings += cautions.about_the_correction(correction, has_tasks=has_tasks)
    else:
        warnings += cautions.about_scarce_gold(census.gold, gold_needed)
        warnings += cautions.about_light_workers(design.votes)
        warnings += cautions.about_the_sample(uncertainty, differ_in_taste=differ_in_taste(sums.workers))
    warnings += cautions.about_the_fit(fit)

    scores = scores.round(6) + 0.0
    items = _item_rows(census.items, scores, uncertainty, outline)
    if corrects_by_gold:
        items = items.append_column("uncorrected_score", pa.array(uncorrected.round(6) + 0.0))
    best_first = np.argsort(-scores, kind="stable")
    return FittedRanking(
        census=census,
        items=items.take(best_first),
        workers=_worker_rows(census.workers, outline, reliability, bias, sums.workers, has_tasks=has_tasks),
        pairs=_named_pairs(pairs, census.items, best_first),
        tasks=int(outline.counts.units) if has_tasks else None,
        ties=int(outline.counts.of_workers[1].sum()),
        pieces=int(outline.piece.max()) + 1,
        is_corrected_by_gold=corrects_by_gold,
        passes=fit.passes,
        converged=fit.converged,
        warnings=warnings,
    )


def _fit_with_best_weights(votes: Passes, design: Design, *, has_tasks: bool) -> _Scored:
    """Workers are weighed by their nearness to the consensus only where there is one.

    Without one, the weights would follow whichever camp of workers chance has put ahead, and so create a winner.
    """
    scored = _fit_and_measure(votes, design, has_tasks=has_tasks)
    has_camps = scored.fit.priors.reliability.variance > _WIDEST_RELIABILITY_VARIANCE
    if design.fits_reliability and (has_camps or not scored.uncertainty.is_order_clear()):
        return _fit_and_measure(votes, replace(design, fits_reliability=False), has_tasks=has_tasks)
    return scored


def _fit_and_measure(votes: Passes, design: Design, *, has_tasks: bool) -> _Scored:
    fit = fit_bradley_terry(votes, design)
    parameters = Parameters.of(fit, has_tasks=has_tasks)
    sums = votes.total(partial(_final_sums, parameters, best_items(fit.scores)))
    return _Scored(fit, sums, *uncertainty_of(fit, parameters, sums.scores))


def _final_sums(parameters: Parameters, is_listed: np.ndarray, comparisons: Comparisons) -> _FinalSums:
    return _FinalSums(
        scores=parameters.sums(comparisons),
        workers=worker_sums(parameters, comparisons),
        pairs=pair_sums(is_listed, len(parameters.point.bias), comparisons),
    )


def _unknown(workers: int) -> Trait:
    return Trait(np.full(workers, np.nan), np.full(workers, np.nan))


def _item_rows(names: pa.Array, scores: np.ndarray, uncertainty: Uncertainty, outline: Outline) -> pa.Table:
    """An interval is stretched to its estimate, which after a correction by gold is not at its centre."""
    rank = len(scores) - np.searchsorted(np.sort(scores), scores, "right") + 1
    low, high = uncertainty.score_bounds()
    rank_low, rank_high = uncertainty.rank_bounds(outline.piece)
    wins, ties, losses = outline.counts.of_items
    return pa.table(
        {
            "item": names,
            "score": scores,
            "low": np.minimum(low.round(6), scores),
            "high": np.maximum(high.round(6), scores),
            "rank": rank,
            "wins": wins,
            "ties": ties,
            "losses": losses,
            "piece": outline.piece,
            "rank_low": np.minimum(rank_low, rank),
            "rank_high": np.maximum(rank_high, rank),
        }
    )


def _worker_rows(
    names: pa.Array, outline: Outline, reliability: Trait, bias: Trait, sums: WorkerSums, *, has_tasks: bool
) -> pa.Table:
    for_left, ties, for_right = outline.counts.of_workers
    votes = for_left + ties + for_right
    columns = {
        "worker": names,
        "votes": votes,
        **trait_columns("reliability", reliability),
        **trait_columns("position_bias", bias),
        "left_share": for_left / votes,
        "tie_share": ties / votes,
    }
    if has_tasks:
        columns |= contradiction_columns(np.zeros((2, len(names))) if sums.orders is None else sums.orders)
    return pa.table(columns)


def _with_corrected_rates(pairs: pa.Table, scores: np.ndarray, uncertainty: Uncertainty) -> pa.Table:
    """Gold is too scarce for each pair alone, so the rates follow from the corrected scores."""
    item = pairs["item"].to_numpy()
    other = pairs["other"].to_numpy()
    rate = expit(scores[item] - scores[other])
    centre = uncertainty.centre[item] - uncertainty.centre[other]
    margin = uncertainty.difference_margins()[item, other]
    corrected = {
        "win_rate": rate,
        "low": np.minimum(expit(centre - margin), rate),
        "high": np.maximum(expit(centre + margin), rate),
        "uncorrected_win_rate": pairs["win_rate"],
    }
    return pa.table({name: pairs[name] for name in pairs.column_names} | corrected)


def _named_pairs(pairs: pa.Table, names: pa.Array, best_first: np.ndarray) -> pa.Table:
    place = np.argsort(best_first)
    pairs = pairs.take(np.lexsort((place[pairs["other"].to_numpy()], place[pairs["item"].to_numpy()])))
    return pairs.set_column(0, "item", names.take(pairs["item"])).set_column(1, "other", names.take(pairs["other"]))
