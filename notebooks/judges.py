# Databricks notebook source
# MAGIC %md
# MAGIC # spark-lax: a panel of LLM judges
# MAGIC Who copies whom, what the panel is worth, and a pass rate that the judges' bias does not move.

# COMMAND ----------

import os

from pyspark.sql import functions as F

import spark_lax as sl

SCRATCH = os.environ.get("SPARK_LAX_FOLDER", "/Volumes/main/default/spark_lax") + "/scratch"

# COMMAND ----------

# MAGIC %md Five simulated judges, two copies of the weakest, and some failed calls. The gold is a random sample.

# COMMAND ----------

panel = sl.simulate(spark, tasks=1_500, workers=5, votes_per_task=5, classes=2, skill=(0.6, 0.9), groups=2)
weakest = panel.votes.join(panel.workers.orderBy("skill").limit(1).select("worker"), "worker")
copies = weakest.withColumn("worker", F.explode(F.array(F.lit("copy 1"), F.lit("copy 2"))))
verdict = F.when(F.col("label") == 1, "pass").otherwise("fail")
has_failed = F.xxhash64("task", "worker") % 50 == 0
votes = panel.votes.unionByName(copies).withColumn("label", F.when(has_failed, "ERROR").otherwise(verdict))
truth = panel.truth.select("task", verdict.alias("label"))
gold = truth.where(F.xxhash64("task") % 10 == 0)

# COMMAND ----------

result = sl.aggregate(votes, method="auto", gold=gold, abstain=["ERROR"], min_votes=2, scratch=SCRATCH)
print(result.summary["method"], result.summary["near_copies"], result.summary["effective_votes"])
display(result.workers.select("worker", "abstained", "quality", "gold_accuracy"))
display(result.panel.orderBy(F.desc("error_correlation")))

# COMMAND ----------

# MAGIC %md ## The labels that can go out unreviewed, and the votes behind a doubtful one

# COMMAND ----------

print(result.threshold(accuracy=0.9))
display(result.explain(result.review(1).first()["task"]))
displayHTML(result.report().html)
result.release()

# COMMAND ----------

# MAGIC %md ## The true pass rate of each group

# COMMAND ----------

display(sl.estimate_rates(votes, gold, by="group", abstain=["ERROR"], scratch=SCRATCH))
