# Databricks notebook source
# MAGIC %md
# MAGIC # spark-lax: quick start
# MAGIC From noisy votes to one label per task, and a quality per worker.
# MAGIC Install the spark-lax wheel first (docs/deployment.md), and set `FOLDER` to a volume of yours.

# COMMAND ----------

import os

import spark_lax as sl

FOLDER = os.environ.get("SPARK_LAX_FOLDER", "/Volumes/main/default/spark_lax")

# COMMAND ----------

# MAGIC %md
# MAGIC These votes are simulated, so the truth is known.
# MAGIC For your own, use `sl.read_votes(spark, "catalog.schema.votes")`.

# COMMAND ----------

crowd = sl.simulate(spark, tasks=5_000, workers=100)
display(crowd.votes)

# COMMAND ----------

# Serverless cannot cache, so intermediate results go to `scratch`. On a cluster you can leave it out.
result = sl.aggregate(crowd.votes, scratch=f"{FOLDER}/scratch")
display(result.labels)

# COMMAND ----------

# MAGIC %md ## Is it better than a majority vote?

# COMMAND ----------

with sl.aggregate(crowd.votes, method="majority", scratch=f"{FOLDER}/scratch") as majority:
    print("majority  ", sl.evaluate(majority.labels, crowd.truth)["accuracy"])
print("la-twopass", sl.evaluate(result.labels, crowd.truth)["accuracy"])

# COMMAND ----------

# MAGIC %md ## The weakest workers, the tasks most worth another vote, and the report

# COMMAND ----------

display(result.workers.orderBy("quality"))
display(result.review(20))

# COMMAND ----------

displayHTML(result.report().html)

# COMMAND ----------

# MAGIC %md ## Keep the labels and the model, and free the rest

# COMMAND ----------

result.labels.write.mode("overwrite").parquet(f"{FOLDER}/quick-start/labels")
result.model.save(f"{FOLDER}/quick-start/model", overwrite=True)
result.release()
