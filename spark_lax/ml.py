"""`pyspark.ml` Estimators and Models for aggregation and FairCrowd."""

from typing import Any, Self

from pyspark.ml import Estimator, Model
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import DataFrame, SparkSession

from spark_lax.api.aggregation import aggregate
from spark_lax.api.fairness import fair_crowd, load_rule
from spark_lax.api.model import load_model
from spark_lax.engines.files import Location
from spark_lax.engines.spark.files import locate
from spark_lax.errors import InputError
from spark_lax.formats.shapes import damaged
from spark_lax.formats.stage import read_stage, write_stage
from spark_lax.sharding.crossing import crossed_name
from spark_lax.votes.counting import Counting
from spark_lax.votes.spelling import text_of
from spark_lax.wording import listed

__all__ = ["FairCrowd", "FairCrowdModel", "LabelAggregator", "LabelAggregatorModel"]

_TEXT, _WHOLE = TypeConverters.toString, TypeConverters.toInt
# Each parameter's argument in the plain API, its converter and its meaning.
_PARAMS: dict[str, tuple[str, Any, str]] = {
    "taskCol": ("task_col", _TEXT, "the column of tasks"),
    "workerCol": ("worker_col", _TEXT, "the column of workers"),
    "labelCol": ("label_col", _TEXT, "the column of labels"),
    "timeCol": ("time_col", _TEXT, "the column of times"),
    "groupCol": ("group_col", lambda value: _TEXT(crossed_name(value)), "the column of each task's group, or several"),
    "criterion": ("criterion", _TEXT, "parity, opportunity, odds or all-classes"),
    "scoreCol": ("score_col", _TEXT, "the column of P(positive)"),
    "method": ("method", _TEXT, "the aggregation method"),
    "settings": ("settings", dict, "the method's own settings"),
    "shards": ("shards", _WHOLE, "the number of shards"),
    "seed": ("seed", _WHOLE, "orders tasks and settles ties"),
    "scratch": ("scratch", _TEXT, "a path for intermediate files"),
    "abstain": ("abstain", lambda values: list(Counting.of(values).abstain or ()), "answers that are no votes"),
    "minVotes": ("min_votes", _WHOLE, "a task with fewer votes gets no label"),
    "repeats": ("repeats", _TEXT, "latest, or all to share a worker's vote among their answers"),
    "epsilon": ("epsilon", TypeConverters.toFloat, "the largest gap between the groups' positive rates"),
    "positive": (
        "positive",
        lambda value: value if isinstance(value, bool | int) else text_of(value),
        "the positive class",
    ),
}
_VOTE_COLUMNS = ("taskCol", "workerCol", "labelCol", "timeCol", "groupCol")
_LABEL_COLUMNS = ("taskCol", "labelCol", "scoreCol", "groupCol")


class _Stage(Params, MLReadable, MLWritable):
    """Gives a subclass a Param, a getter and a setter for each of its names, and a stored form."""

    def __init_subclass__(cls, params: tuple[str, ...] = (), **defaults: Any) -> None:
        cls._defaults = defaults
        for name in params:
            setattr(cls, name, Param(Params._dummy(), name, _PARAMS[name][2], _PARAMS[name][1]))
            title = name[0].upper() + name[1:]
            setattr(cls, f"get{title}", lambda self, name=name: self.getOrDefault(name))
            setattr(cls, f"set{title}", lambda self, value, name=name: self.setParams(**{name: value}))

    _defaults: dict[str, Any]

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**self._defaults)
        self.setParams(**params)

    def setParams(self, **params: Any) -> Self:
        for name in params:
            if not self.hasParam(name):
                raise InputError(
                    f"{type(self).__name__} has no parameter '{name}'. It has: {listed(p.name for p in self.params)}."
                )
        return self._set(**{name: value for name, value in params.items() if value is not None})

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)

    def _values(self, *names: str) -> dict[str, Any]:
        return {
            param.name: self.getOrDefault(param)
            for param in self.params
            if self.isDefined(param) and (not names or param.name in names)
        }

    def _arguments(self) -> dict[str, Any]:
        return {_PARAMS[name][0]: value for name, value in self._values().items()}

    def _save_fit(self, folder: Location) -> None:
        """Estimators have nothing to save but their parameters."""

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        """See `_save_fit`."""


class LabelAggregatorModel(_Stage, Model, params=_VOTE_COLUMNS):
    """Turns votes into one row per task, by the workers' qualities as they were fitted. `model` holds these."""

    model: Any

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.model.predict(dataset, **self._arguments())

    def _save_fit(self, folder: Location) -> None:
        self.model.save((folder / "model").uri, overwrite=True)

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        self.model = load_model(spark, (folder / "model").uri)


class LabelAggregator(
    _Stage,
    Estimator,
    params=(*_VOTE_COLUMNS, "method", "settings", "shards", "seed", "scratch", "abstain", "minVotes", "repeats"),
    taskCol="task",
    workerCol="worker",
    labelCol="label",
    method="la-twopass",
    seed=0,
):
    """Learns the workers' qualities from votes, as `spark_lax.aggregate` does."""

    def _fit(self, dataset: DataFrame) -> LabelAggregatorModel:
        arguments = self._arguments()
        fitted = LabelAggregatorModel(**self._values(*_VOTE_COLUMNS))
        with aggregate(dataset, **arguments.pop("settings", {}), **arguments) as result:
            fitted.model = result.model
        return fitted


class FairCrowdModel(_Stage, Model, params=_LABEL_COLUMNS):
    """Applies a fitted rule, which `rule` holds."""

    rule: Any

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.rule.apply(dataset, **self._arguments())

    def _save_fit(self, folder: Location) -> None:
        self.rule.save((folder / "rule.json").uri, overwrite=True)

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        self.rule = load_rule(spark, (folder / "rule.json").uri)


class FairCrowd(
    _Stage,
    Estimator,
    params=(*_LABEL_COLUMNS, "epsilon", "positive", "criterion", "seed", "scratch"),
    groupCol="group",
    seed=0,
):
    """Fits thresholds that keep the groups' positive rates within `epsilon`, as `spark_lax.fair_crowd` does."""

    def _fit(self, dataset: DataFrame) -> FairCrowdModel:
        fitted = FairCrowdModel(**self._values(*_LABEL_COLUMNS))
        arguments: dict[str, Any] = {"epsilon": None, "positive": None, **self._arguments()}
        fitted.rule = fair_crowd(dataset, **arguments).rule
        return fitted


class _Writer(MLWriter):
    """The stock writer cannot overwrite under Spark Connect."""

    def __init__(self, stage: _Stage) -> None:
        super().__init__()
        self._stage = stage

    def save(self, path: str) -> None:
        stage, folder = self._stage, locate(self._sparkSession or SparkSession.active(), path)
        if folder.exists() and not self.shouldOverwrite:
            raise InputError(f"'{folder}' already exists. Choose another path, or use write().overwrite().")
        stage._save_fit(folder)
        write_stage(folder, f"{__name__}.{type(stage).__name__}", stage.uid, stage._values())


class _Reader(MLReader):
    def __init__(self, kind: type[_Stage]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> _Stage:
        spark = self._sparkSession or SparkSession.active()
        folder = locate(spark, path)
        metadata = read_stage(folder)
        if not metadata["class"].endswith(f".{self._kind.__name__}"):
            raise InputError(f"'{folder}' holds a {metadata['class']}. Load it with that class.")
        try:
            stage = self._kind(**metadata["paramMap"])._resetUid(metadata["uid"])
        except (TypeError, ValueError, OverflowError) as error:
            raise damaged(folder, str(error).rstrip(".")) from None
        stage._load_fit(spark, folder)
        return stage
