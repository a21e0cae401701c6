"""The sums from which a linear model follows. They add up over shards, and their size does not depend on the tasks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, combine_chunks, index_in, to_numpy
from spark_lax.core.feature_model import FOLDS, FeatureModel
from spark_lax.core.hashing import hash_longs, salted, text_keys
from spark_lax.engines.grouping import Sides
from spark_lax.errors import InputError
from spark_lax.features.matrix import as_matrix, unequal_lengths


class Examples(NamedTuple):
    """Tasks that have both votes and features. Each array has a row for each task."""

    tasks: pa.Array
    # From 0 to 1, by the task's hash. It picks the sample.
    draw: np.ndarray
    fold: np.ndarray
    features: np.ndarray
    # What the votes say: the values to predict, and what a prediction is judged by.
    targets: np.ndarray
    evidence: np.ndarray
    # The number of features before any folding.
    length: int

    def subset(self, rows: np.ndarray) -> "Examples":
        arrays = (self.draw, self.fold, self.features, self.targets, self.evidence)
        draw, fold, features, targets, evidence = (array[rows] for array in arrays)
        return Examples(self.tasks.take(rows), draw, fold, features, targets, evidence, self.length)


@dataclass(frozen=True)
class Moments:
    """The first axis of each sum is the fold."""

    count: np.ndarray
    feature_sum: np.ndarray
    target_sum: np.ndarray
    feature_products: np.ndarray
    # [fold, feature, target]
    cross_products: np.ndarray
    # A bounded sample, on which the ridge and the weight are chosen.
    sample: Examples


class Covariances(NamedTuple):
    feature_mean: np.ndarray
    target_mean: np.ndarray
    of_features: np.ndarray
    # [feature, target]
    with_targets: np.ndarray


def examples_of(group: tuple[int, Sides], model: FeatureModel | None = None) -> Iterator[Examples]:
    """Joins a shard's `votes` (task, targets, evidence) with its `features` (task, vector, length)."""
    _, sides = group
    if sides.keys() != {"votes", "features"}:
        return
    votes = sides["votes"].sort_by("task")
    row = index_in(votes["task"], sides["features"]["task"])
    votes = votes.filter(row != NONE)
    if not len(votes):
        return
    lengths = to_numpy(sides["features"]["length"])
    if lengths.min() != lengths.max():
        raise unequal_lengths(lengths.min(), lengths.max())
    if model and lengths[0] != model.length:
        raise InputError(
            f"The model was fitted on {model.length:,} features a task, and these have {lengths[0]:,}. "
            "Give the same features."
        )
    features = as_matrix(sides["features"]["vector"])[row[row != NONE]]
    tasks = combine_chunks(votes["task"])
    hashes = hash_longs(text_keys(tasks), salted("features"))
    yield Examples(
        tasks=tasks,
        draw=(hashes >> np.uint64(11)) / 2.0**53,
        fold=(hashes % np.uint64(FOLDS)).astype(np.int8),
        features=_with_means_for_gaps(features, model.means if model else None),
        targets=as_matrix(votes["targets"]),
        evidence=as_matrix(votes["evidence"]),
        length=int(lengths[0]),
    )


def moments_of(sampled_share: float, examples: Examples) -> Moments:
    by_fold = []
    for fold in range(FOLDS):
        is_in_fold = examples.fold == fold
        features = examples.features[is_in_fold].astype(np.float64)
        targets = examples.targets[is_in_fold].astype(np.float64)
        by_fold.append((len(features), features.sum(0), targets.sum(0), features.T @ features, features.T @ targets))
    count, feature_sum, target_sum, feature_products, cross_products = map(np.array, zip(*by_fold, strict=True))
    sample = examples.subset(np.flatnonzero(examples.draw < sampled_share))
    return Moments(count, feature_sum, target_sum, feature_products, cross_products, sample)


def add_moments(parts: list[Moments]) -> Moments:
    samples = [part.sample for part in parts]
    lengths = [sample.length for sample in samples]
    if min(lengths) != max(lengths):
        raise unequal_lengths(min(lengths), max(lengths))
    return Moments(
        count=np.sum([part.count for part in parts], axis=0),
        feature_sum=np.sum([part.feature_sum for part in parts], axis=0),
        target_sum=np.sum([part.target_sum for part in parts], axis=0),
        feature_products=np.sum([part.feature_products for part in parts], axis=0),
        cross_products=np.sum([part.cross_products for part in parts], axis=0),
        sample=Examples(
            tasks=pa.concat_arrays([sample.tasks for sample in samples]),
            draw=np.concatenate([sample.draw for sample in samples]),
            fold=np.concatenate([sample.fold for sample in samples]),
            features=np.concatenate([sample.features for sample in samples]),
            targets=np.concatenate([sample.targets for sample in samples]),
            evidence=np.concatenate([sample.evidence for sample in samples]),
            length=lengths[0],
        ),
    )


def covariances(moments: Moments, without_fold: int | None = None) -> Covariances:
    folds = np.arange(FOLDS) != without_fold
    count = max(moments.count[folds].sum(), 1)
    feature_mean = moments.feature_sum[folds].sum(axis=0) / count
    target_mean = moments.target_sum[folds].sum(axis=0) / count
    return Covariances(
        feature_mean=feature_mean,
        target_mean=target_mean,
        of_features=moments.feature_products[folds].sum(axis=0) / count - np.outer(feature_mean, feature_mean),
        with_targets=moments.cross_products[folds].sum(axis=0) / count - np.outer(feature_mean, target_mean),
    )


def _with_means_for_gaps(features: np.ndarray, means: np.ndarray | None) -> np.ndarray:
    is_missing = np.isnan(features)
    if not is_missing.any():
        return features
    if means is None:
        # A shard is a random sample of the tasks, so its means stand for those of all.
        means = np.nansum(features, axis=0, dtype=np.float64) / np.maximum((~is_missing).sum(axis=0), 1)
    return np.where(is_missing, means.astype(features.dtype), features)
