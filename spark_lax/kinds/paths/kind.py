"""The kind "path": each answer is a node of a taxonomy, such as "animal > dog > pug"."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from spark_lax.core.arrays import NONE, Array, combine_chunks, lists_of_sizes, to_numpy
from spark_lax.core.counts import VOTES, WorkerCounts
from spark_lax.core.overlap import expand_ranges
from spark_lax.errors import InputError, InputWarning
from spark_lax.kinds.base import AnswerParser, Columns, Description, Fitted, Kind, Labeller
from spark_lax.kinds.charts import Chart, class_balance
from spark_lax.kinds.paths import parsing
from spark_lax.methods.base import setting
from spark_lax.methods.paths.base import CHOICES, DEPTH, RIGHT, PathMethod
from spark_lax.methods.paths.majority import PathMajority
from spark_lax.methods.paths.shard import PathShard, name_matrix
from spark_lax.methods.paths.weighted import WeightedPaths
from spark_lax.require import require_number
from spark_lax.sharding.shards import VoteShards
from spark_lax.votes.answers import AnswerFormat
from spark_lax.votes.columns import FROM_TEXT, Column, find_answers
from spark_lax.votes.spelling import respellings
from spark_lax.wording import listed


@dataclass(frozen=True, kw_only=True)
class Paths(Kind[PathMethod]):
    name = "path"
    level = "path"
    methods = (WeightedPaths, PathMajority)
    answers = AnswerFormat(to_checked_text=parsing.checked_texts, find_column=find_answers, size=4)
    confidence_is = "the chance that the truth is this node or lies below it"

    min_confidence: float = setting(0.5, "go down the taxonomy for as long as a node is likelier than this")
    label_separator: str = setting(parsing.SEPARATOR, "what stands between the levels of a path")

    def __post_init__(self) -> None:
        require_number("min_confidence", self.min_confidence, 0, 1)
        if not (isinstance(self.label_separator, str) and self.label_separator):
            raise InputError(f"label_separator is {self.label_separator!r}. Give the text between two levels.")

    def parser(self, shards: VoteShards, label: Column) -> AnswerParser:
        votes_by_name = shards.summarise(partial(parsing.count_names, self.label_separator), parsing.add_names)
        changes = respellings(votes_by_name) if label.notes.get(FROM_TEXT) else {}
        notes = []
        warnings = []
        if changes:
            notes.append(f"Counted {listed((f'{old!r} as {new!r}' for old, new in changes.items()), 10)}.")
        if unvoted := sorted(name for name, votes in votes_by_name.items() if not votes and name not in changes):
            text = f"Nobody voted for these names in gold: {listed(unvoted, 10)}. Check their spelling."
            warnings.append(InputWarning(text))
        parse = partial(parsing.parse_paths, self.label_separator, changes)
        return AnswerParser(parse=parse, vocabulary=shards.vocabulary, notes=notes, warnings=warnings)

    def label_columns(self, label: Column) -> list[Column]:
        return [Column("label"), Column("confidence", pa.float64()), Column("depth", pa.int64())]

    def labels(
        self, labeller: Labeller[PathMethod], shard: PathShard, counts: WorkerCounts, names: Sequence[str]
    ) -> Columns:
        nodes = labeller.method.decide(shard, counts)
        _, name = expand_ranges(to_numpy(shard.paths.offsets)[nodes.answer], nodes.depth)
        paths = lists_of_sizes(nodes.depth, shard.paths.values.take(name))
        label = parsing.join_paths(paths, self.label_separator)
        return {"label": label, "confidence": nodes.confidence, "depth": nodes.depth}

    def worker_columns(self, method: PathMethod, counts: WorkerCounts) -> Columns:
        cells = counts.rows.T
        return {"quality": cells[RIGHT] / cells[CHOICES], "mean_depth": cells[DEPTH] / counts.votes}

    def describe(self, fitted: Fitted[PathMethod]) -> Description:
        crowd = fitted.solution.fit.counts.totals["workers"]
        description = Description({"mean_vote_depth": float(crowd[DEPTH] / crowd[VOTES])})
        if crowd[DEPTH] == crowd[VOTES]:
            text = (
                f"No answer has {self.label_separator!r} between two levels. Name what stands there with "
                "label_separator= (--label-separator), or for plain classes leave kind='path' out."
            )
            description.warnings.append(InputWarning(text))
        return description

    def charts(self, fitted: Fitted[PathMethod]) -> list[Chart]:
        return [class_balance(fitted.labels())]

    def finding(self, summary: Mapping[str, Any]) -> tuple[str, str]:
        headline = f"A vote goes {summary['mean_vote_depth']:.1f} levels deep on average."
        return headline, "A label stops at the deepest node that its votes support."

    def distances(self, shard: PathShard, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """1 − the hierarchical F1 of two paths, which is also Wu and Palmer's similarity."""
        shared, depth, other_depth = _compare(shard.names[one], shard.names[other])
        return 1 - 2 * shared / (depth + other_depth)

    def are_right(self, labels: Array, truths: Array) -> np.ndarray:
        """As `confidence` promises, a label is right if the truth is that node or lies below it."""
        shared, label_depth, _ = self._compare_texts(labels, truths)
        return shared == label_depth

    def score_sums(self, pairs: pa.Table) -> Counter[Any]:
        shared, label_depth, true_depth = self._compare_texts(pairs["label"], pairs["truth"])
        sums = {
            "exact": (shared == label_depth) & (shared == true_depth),
            "on_path": shared == label_depth,
            "shared": shared,
            "labelled": label_depth,
            "true": true_depth,
        }
        return Counter({name: int(values.sum()) for name, values in sums.items()})

    def scores(self, sums: Counter[Any], tasks: int) -> dict[str, Any]:
        """Precision, recall and F1 are hierarchical: they count each node of a path (Kiritchenko et al. 2006)."""
        return {
            "accuracy": sums["exact"] / tasks,
            "on_true_path": sums["on_path"] / tasks,
            "f1": 2 * sums["shared"] / (sums["labelled"] + sums["true"]),
            "precision": sums["shared"] / sums["labelled"],
            "recall": sums["shared"] / sums["true"],
        }

    def _compare_texts(self, labels: Array, truths: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        paths = parsing.split_paths(
            pa.concat_arrays([combine_chunks(labels), combine_chunks(truths)]), self.label_separator
        )
        names = name_matrix(paths)
        return _compare(names[: len(labels)], names[len(labels) :])


def _compare(one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For two matrices of names: the levels that each pair of paths shares from the top, and the depth of each."""
    shared = np.cumprod((one == other) & (one != NONE), axis=1).sum(axis=1)
    return shared, (one != NONE).sum(axis=1), (other != NONE).sum(axis=1)
