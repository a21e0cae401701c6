"""What was learnt about the workers, and its stored format (docs/formats.md)."""

from __future__ import annotations

import uuid
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_lax import limits
from spark_lax.core.counts import CELLS, Counts, Known, Table
from spark_lax.core.packing import too_many_classes
from spark_lax.core.probabilities import Calibration
from spark_lax.core.shard import Space
from spark_lax.core.vote import Weights
from spark_lax.engine import count_frames
from spark_lax.engine.columns import typed_classes
from spark_lax.engine.files import PathLike, locate
from spark_lax.engine.layout import Layout
from spark_lax.engine.native_vote import native_labels, weights_frame
from spark_lax.engine.rejects import columns_of, counted_rows, unusable_reason
from spark_lax.engine.rows import engine_rows
from spark_lax.errors import InputError, require_format
from spark_lax.fitting import checks
from spark_lax.methods import method_named
from spark_lax.methods.base import Method
from spark_lax.version import __version__

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Learnt:
    """A model without its session, so that it can travel to executors."""

    method: Method
    counts: Table
    space: Space
    calibration: Calibration
    # The names of the columns that it was fitted on, by role.
    columns: dict[str, str]
    seed: int
    positive: str | None = None

    def within(self, space: Space) -> Learnt:
        if space == self.space or not isinstance(self.counts, Counts):
            return replace(self, space=space)
        limit = checks.worker_limit(self.method, space)
        if limit is not None and self.counts.size > limit:
            raise checks.too_large(self.method, space)
        return replace(self, counts=self.method.widened(self.counts, self.space, space), space=space)


@dataclass(frozen=True)
class Model:
    _spark: SparkSession = field(repr=False)
    _learnt: Learnt = field(repr=False)

    @property
    def method(self) -> str:
        return self._learnt.method.name

    @property
    def settings(self) -> dict[str, Any]:
        return self._learnt.method.settings

    @property
    def classes(self) -> list[str]:
        """As text, whatever their type in the votes."""
        return list(self._learnt.space.classes)

    def __repr__(self) -> str:
        return f"<Model {self.method}: {self._learnt.counts.size:,} workers, {len(self.classes):,} classes>"

    def predict(
        self,
        votes: DataFrame,
        *,
        task_col: str | None = None,
        worker_col: str | None = None,
        label_col: str | None = None,
        time_col: str | None = None,
        group_col: str | None = None,
        prior_col: str | None = None,
    ) -> DataFrame:
        """Labels from the workers' qualities as they stand. New workers and classes get the prior.

        Columns default to those that the model was fitted on.
        """
        named = {"task": task_col, "worker": worker_col, "label": label_col}
        named |= {"time": time_col, "group": group_col, "prior": prior_col}
        present = {name.lower() for name in getattr(votes, "columns", [])}
        columns: dict[str, Any] = {
            role: name
            for role, name in self._learnt.columns.items()
            if role in ("task", "worker", "label") or name.lower() in present
        }
        columns |= {role: name for role, name in named.items() if name is not None}
        layout = Layout.of(votes, **{f"{role}_col": name for role, name in columns.items()})
        rows = engine_rows(votes, layout, self._learnt.positive)
        learnt = self._learnt.within(self._learnt.space.including(_classes_in(rows)))
        typed_classes(learnt.space.classes, layout.label.dataType)

        weights_of = partial(_weights, learnt.method, learnt.counts.totals, learnt.space)
        weights = weights_frame(count_frames.as_parcels(votes.sparkSession, learnt.counts), weights_of, learnt.space)
        if isinstance(learnt.counts, Counts) and learnt.counts.rows.size <= 10 * limits.DRIVER_WORKERS:
            weights = F.broadcast(weights)
        nobody = np.zeros((1, len(learnt.counts.totals["workers"])))
        newcomer = learnt.method.weights(Known(nobody, learnt.counts.totals, learnt.space))
        counted = counted_rows(rows, learnt.seed)
        return layout.labels_table(
            native_labels(counted, weights, newcomer, learnt.space, learnt.calibration, layout, learnt.seed)
        )

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """The manifest is written last, so a model that is being replaced stays whole until then."""
        folder, learnt = locate(self._spark, path), self._learnt
        earlier = [name for name in folder.names() if name.startswith("counts-")]
        if folder.exists() and not folder.is_folder():
            raise InputError(f"'{folder}' is a file. Save the model to a folder.")
        if (folder / _MANIFEST).exists() and not overwrite:
            raise InputError(f"'{folder}' already holds a model. Choose another path, or pass overwrite=True.")
        counts = f"counts-{uuid.uuid4().hex[:12]}"
        count_frames.as_frame(self._spark, learnt.counts).write.parquet((folder / counts).uri)
        manifest = {
            "format": "spark-lax model",
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "method": self.method,
            "settings": self.settings,
            "seed": learnt.seed,
            "columns": learnt.columns,
            "positive": learnt.positive,
            "classes": learnt.space.classes,
            "groups": learnt.space.groups,
            "calibration": asdict(learnt.calibration),
            "totals": {name: total.tolist() for name, total in learnt.counts.totals.items() if name != "workers"},
            "workers": learnt.counts.size,
            "counts": counts,
        }
        (folder / _MANIFEST).write_json(manifest)
        for name in earlier:
            (folder / name).delete()


def load_model(spark: SparkSession, path: PathLike) -> Model:
    """Opens what `model.save` wrote."""
    folder = locate(spark, path)
    if not folder.is_folder() or not (folder / _MANIFEST).exists():
        raise InputError(f"There is no model at '{folder}': it has no {_MANIFEST}. Name the folder 'model' of a run.")
    manifest = (folder / _MANIFEST).read_json()
    require_format(manifest, "model", FORMAT_VERSION, folder)
    method = method_named(manifest["method"], manifest["settings"])
    space = Space(tuple(manifest["classes"]), tuple(manifest["groups"]))
    files, size = folder / manifest["counts"], manifest["workers"]
    frame = spark.read.schema(count_frames.COUNTS_SCHEMA).parquet(files.pattern) if files.exists() else None
    if frame is None or frame.count() != size:
        raise InputError(f"The model at '{folder}' lacks some of its files. Copy the whole folder again.")
    totals = {name: np.array(total) for name, total in manifest["totals"].items()}
    counts = count_frames.as_table(frame, size, size if method.iterates else limits.DRIVER_WORKERS, totals, None)
    calibration = Calibration(**manifest["calibration"])
    learnt = Learnt(method, counts, space, calibration, manifest["columns"], manifest["seed"], manifest["positive"])
    return Model(spark, learnt)


def as_prior(model: object, method: Method) -> Learnt:
    """The model's counts, laid out as `method` keeps them."""
    if not isinstance(model, Model):
        raise InputError(f"prior is a {type(model).__name__}. Give result.model, or what load_model returns.")
    if not method.takes_prior:
        raise InputError(f"{method.name} cannot continue from a prior. Use la-twopass or la-confusion.")
    learnt = model._learnt
    if not learnt.method.takes_prior or learnt.method.has_confusion != method.has_confusion:
        advice = f"Continue it with {model.method}" if learnt.method.takes_prior else f"Fit one with {method.name}"
        raise InputError(f"{method.name} cannot continue from a {model.method} model. {advice}.")
    assert method.has_confusion or len(learnt.counts.totals["workers"]) == CELLS
    return learnt


def _weights(method: Method, totals: dict[str, np.ndarray], space: Space, counts: Counts) -> Weights:
    return method.weights(Known(counts.rows, totals, space))


def _classes_in(rows: DataFrame) -> list[str]:
    usable = rows.where(unusable_reason(columns_of(rows)).isNull())
    classes = [row[0] for row in usable.select("label").distinct().take(limits.MAX_CLASSES + 1)]
    if len(classes) > limits.MAX_CLASSES:
        raise too_many_classes(classes)
    return classes
