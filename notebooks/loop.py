# Databricks notebook source
# MAGIC %md
# MAGIC # spark-lax: better labels from fewer votes
# MAGIC Buy votes where they help, ask an expert about the rest, learn from embeddings, and train on the result.

# COMMAND ----------

import os

from pyspark.sql import functions as F

import spark_lax as sl

FOLDER = os.environ.get("SPARK_LAX_FOLDER", "/Volumes/main/default/spark_lax")
SCRATCH = f"{FOLDER}/scratch"

# COMMAND ----------

# MAGIC %md A simulated crowd stands in for your platform. `answers` holds what each worker would say if asked.

# COMMAND ----------

crowd = sl.simulate(spark, tasks=600, workers=12, votes_per_task=12, classes=3, skill=(0.45, 0.9))
answers = crowd.votes


def noise(axis):
    return F.xxhash64("task", F.lit(axis)) % 1000 / 700


embedding = F.array(*((F.col("label") == axis).cast("double") * 1.5 + noise(axis) for axis in range(4)))
items = crowd.truth.select("task", F.concat(F.lit("The text of "), "task").alias("text"), embedding.alias("embedding"))
available = crowd.workers.select("worker", F.lit(100).alias("capacity"))

# COMMAND ----------

# MAGIC %md ## Would planning pay? Replay some past votes

# COMMAND ----------

replayed = sl.replay(answers, crowd.truth, shares=[0.2, 0.3], round_share=0.1)
display(replayed.table)

# COMMAND ----------

# MAGIC %md ## Buy votes in rounds
# MAGIC A pilot covers some tasks. Each plan then starts with the tasks that have no vote.

# COMMAND ----------

votes = answers.where(F.xxhash64("task", "worker") % 8 == 0)
for _ in range(2):
    with sl.aggregate(votes, tasks=items, keep="text", method="la-confusion", scratch=SCRATCH) as result:
        plan = result.plan(300, available, confidence=0.95)
    print(plan)
    votes = votes.unionByName(answers.join(plan.votes, ["task", "worker"], "left_semi"))
display(plan.votes)

# COMMAND ----------

# MAGIC %md ## Learn from the embeddings, and ask an expert about the rest

# COMMAND ----------

with sl.aggregate(votes, tasks=items, keep="text", features="embedding", scratch=SCRATCH) as result:
    print(result.summary["features"])
    doubtful = result.doubtful(40)
    print(result.save_review(f"{FOLDER}/review.xlsx", 40, overwrite=True))
display(doubtful)

# COMMAND ----------

# MAGIC %md Once the workbook is filled in, pass its path as `corrections`. Here the simulated truth answers instead.

# COMMAND ----------

corrections = crowd.truth.join(doubtful, "task", "left_semi")
result = sl.aggregate(votes, tasks=items, keep="text", features="embedding", corrections=corrections, scratch=SCRATCH)
print(sl.evaluate(result, crowd.truth)["accuracy"])
displayHTML(result.report().html)

# COMMAND ----------

# MAGIC %md ## Train on it
# MAGIC Spark ML takes `labelCol="label_index"` and `weightCol="weight"`.

# COMMAND ----------

display(result.training_set())
result.release()
