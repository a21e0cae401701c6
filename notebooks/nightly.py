# Databricks notebook source
# MAGIC %md
# MAGIC # spark-lax: nightly updates
# MAGIC A label store takes one batch a night, exactly once, and keeps a Delta table of labels current.
# MAGIC Set `FOLDER` to a volume of yours.

# COMMAND ----------

import os

from pyspark.sql import functions as F

import spark_lax as sl

FOLDER = os.environ.get("SPARK_LAX_FOLDER", "/Volumes/main/default/spark_lax")
TABLE = "default.spark_lax_labels"

store = sl.LabelStore(spark, f"{FOLDER}/store", scratch=f"{FOLDER}/scratch", half_life=30)

# COMMAND ----------

# MAGIC %md The simulated votes are dealt over two nights, so most tasks get late votes and are decided again.

# COMMAND ----------

votes = sl.simulate(spark, tasks=2_000, workers=50).votes
night = F.pmod(F.xxhash64("task", "worker"), F.lit(2))
batches = {"2026-01-01": votes.where(night == 0), "2026-01-02": votes.where(night == 1)}

for batch_id, batch in batches.items():
    summary = store.update(batch, batch_id, gates=sl.Gates(max_rejected_share=0.1))
    print(batch_id, summary["votes_counted"], "votes;", store.publish(TABLE))

display(spark.table(TABLE))

# COMMAND ----------

# MAGIC %md ## A retry changes nothing, and earlier nights can still be read

# COMMAND ----------

print("replayed:", store.update(batches["2026-01-02"], "2026-01-02")["replayed"])
display(store.at("2026-01-01").labels)

# COMMAND ----------

displayHTML(store.report().html)
