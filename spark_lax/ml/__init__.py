"""`pyspark.ml` Estimators and Models for aggregation and FairCrowd."""

from typing import Any

from pyspark.ml import Estimator, Model
from pyspark.sql import DataFrame, SparkSession

from spark_lax.api.aggregation import aggregate
from spark_lax.api.fairness import Rule, fair_crowd, load_rule
from spark_lax.api.model import Model as FittedModel
from spark_lax.api.model import load_model
from spark_lax.engines.files import Location
from spark_lax.methods.classes.registry import DEFAULT
from spark_lax.ml.stage import Stage

__all__ = ["FairCrowd", "FairCrowdModel", "LabelAggregator", "LabelAggregatorModel"]


class LabelAggregatorModel(Stage, Model, function=FittedModel.predict):
    """Turns votes into one row for each task, by the workers' qualities as they were fitted.

    Its parameters are the arguments of `spark_lax.Model.predict`, in camel case.

    Attributes:
        model: The workers' qualities.
    """

    model: FittedModel

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.model.predict(dataset, **self._arguments())

    def _save_fit(self, folder: Location) -> None:
        self.model.save((folder / "model").uri, overwrite=True)

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        self.model = load_model(spark, (folder / "model").uri)


class LabelAggregator(
    Stage,
    Estimator,
    function=aggregate,
    defaults={"taskCol": "task", "workerCol": "worker", "labelCol": "label", "method": DEFAULT, "seed": 0},
):
    """Learns the workers' qualities from votes.

    Its parameters are the arguments of `spark_lax.aggregate`, in camel case. A method's own settings go in the
    dictionary `settings`. Tables such as `gold`, and a `prior`, are saved with the stage.
    """

    def _fit(self, dataset: DataFrame) -> LabelAggregatorModel:
        arguments = self._arguments()
        settings = arguments.pop("settings", {})
        if arguments["method"] == DEFAULT:
            # Each kind of answer has its own default.
            del arguments["method"]
        fitted = LabelAggregatorModel()
        fitted.setParams(**self._values_shared_with(fitted))
        with aggregate(dataset, **settings, **arguments) as result:
            fitted.model = result.model
        return fitted


class FairCrowdModel(Stage, Model, function=Rule.apply):
    """Applies a fitted rule of fairness. Its parameters are the arguments of `spark_lax.Rule.apply`, in camel case.

    Attributes:
        rule: The fitted rule.
    """

    rule: Rule

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.rule.apply(dataset, **self._arguments())

    def _save_fit(self, folder: Location) -> None:
        self.rule.save((folder / "rule.json").uri, overwrite=True)

    def _load_fit(self, spark: SparkSession, folder: Location) -> None:
        self.rule = load_rule(spark, (folder / "rule.json").uri)


class FairCrowd(Stage, Estimator, function=fair_crowd, defaults={"groupCol": "group", "seed": 0}):
    """Fits a rule that keeps the groups' rates within `epsilon` of each other.

    Its parameters are the arguments of `spark_lax.fair_crowd`, in camel case.
    """

    def _fit(self, dataset: DataFrame) -> FairCrowdModel:
        fitted = FairCrowdModel()
        fitted.setParams(**self._values_shared_with(fitted))
        # `fair_crowd` then says what is missing, in place of a TypeError.
        arguments: dict[str, Any] = {"epsilon": None, **self._arguments()}
        fitted.rule = fair_crowd(dataset, **arguments).rule
        return fitted
