import inspect

import pytest
from pyspark.ml import Pipeline, PipelineModel

import spark_lax as sl
from spark_lax.ml import FairCrowd, LabelAggregator, LabelAggregatorModel
from tests.features.test_features import with_vectors, world
from tests.frames import crowd, keyed

pytestmark = pytest.mark.portable


@pytest.mark.slow
def test_a_pipeline_fits_saves_and_loads(spark, tmp_path):
    votes = spark.createDataFrame(crowd()[0]).withColumnRenamed("task", "doc")
    stages = [
        LabelAggregator(taskCol="doc", groupCol="group", settings={"alpha": 3}),
        FairCrowd(positive="c1").setEpsilon(0.02),
    ]
    Pipeline(stages=stages).save(str(tmp_path / "unfitted"))
    Pipeline.load(str(tmp_path / "unfitted")).fit(votes).save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    with sl.aggregate(votes, task_col="doc", group_col="group", alpha=3) as result:
        fair = sl.fair_crowd(result.labels, group_col="group", epsilon=0.02, positive="c1")
        assert keyed(loaded.transform(votes)) == keyed(fair.labels) != keyed(result.labels)


def test_params_and_overwriting(spark, tmp_path):
    stage = LabelAggregator(method="bwa")
    stage.save(str(tmp_path / "stage"))
    with pytest.raises(sl.InputError, match="already exists"):
        stage.save(str(tmp_path / "stage"))
    stage.copy({stage.seed: 4}).write().overwrite().save(str(tmp_path / "stage"))
    loaded = LabelAggregator.load(str(tmp_path / "stage"))
    assert (loaded.uid, loaded.getMethod(), loaded.getSeed(), loaded.getTaskCol()) == (stage.uid, "bwa", 4, "task")
    with pytest.raises(sl.InputError, match="no parameter 'task_col'"):
        LabelAggregator(task_col="doc")


def test_a_stage_has_a_parameter_for_every_argument_of_its_function():
    for stage, function in ((LabelAggregator(), sl.aggregate), (FairCrowd(), sl.fair_crowd)):
        arguments = [name.replace("_", "") for name in inspect.signature(function).parameters][1:]
        assert sorted(param.name.lower() for param in stage.params) == sorted(arguments)
    assert "A task with fewer votes gets no label." in LabelAggregator().explainParam("minVotes")
    with pytest.raises(TypeError, match="minVotes"):
        LabelAggregator(minVotes="two")


@pytest.mark.slow
def test_gold_and_a_prior_are_saved_with_the_stage(spark, tmp_path):
    votes, truth = crowd()
    votes = votes.assign(half=votes["task"].str[-1].astype(int) % 2)
    truth = truth.assign(half=truth["task"].str[-1].astype(int) % 2)
    options = {"gold": truth[:50], "prior": sl.aggregate(votes[:200]).model, "exclude": ["w3"]}
    path = str(tmp_path / "stage")
    for _ in range(2):
        LabelAggregator(taskCol=["task", "half"], **options).write().overwrite().save(path)
    assert len(list((tmp_path / "stage").glob("param-*"))) == 2
    labels = LabelAggregator.load(path).fit(spark.createDataFrame(votes)).transform(spark.createDataFrame(votes))
    expected = sl.aggregate(votes, task_col=["task", "half"], **options).model.predict(votes)
    assert keyed(labels, "confidence") == pytest.approx(keyed(expected, "confidence"))


@pytest.mark.slow
def test_a_fitted_stage_labels_with_its_features_and_keeps_columns(spark, tmp_path):
    votes, truth, vectors = world()
    tasks = with_vectors(truth, vectors.tolist()).assign(text="a text")
    options = {"features": ["embedding"], "keep": ["text"], "corrections": truth[:5]}
    frame = spark.createDataFrame(votes)
    LabelAggregator(tasks=spark.createDataFrame(tasks), **options).fit(frame).save(str(tmp_path / "stage"))
    labels = LabelAggregatorModel.load(str(tmp_path / "stage")).transform(frame)
    expected = sl.aggregate(votes, tasks=tasks, **options).model.predict(votes, tasks=tasks)
    assert keyed(labels, "confidence") == pytest.approx(keyed(expected, "confidence"), abs=1e-5)
    assert labels.columns[-1] == "text"
