import pytest
from pyspark.ml import Pipeline, PipelineModel

import spark_lax as sl
from spark_lax.ml import FairCrowd, LabelAggregator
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
