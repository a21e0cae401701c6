# Databricks notebook source
# MAGIC %md
# MAGIC # spark-lax: fair labels
# MAGIC Measure the gap between the groups' positive rates, see what closing it costs, and close it.
# MAGIC Set `FOLDER` to a volume of yours.

# COMMAND ----------

import os

import spark_lax as sl

FOLDER = os.environ.get("SPARK_LAX_FOLDER", "/Volumes/main/default/spark_lax")

crowd = sl.simulate(spark, tasks=5_000, workers=100, classes=2, groups=2, group_gap=0.2)
result = sl.aggregate(crowd.votes, method="bayes", group_col="group", scratch=f"{FOLDER}/scratch")

# COMMAND ----------

# MAGIC %md ## The gap, what each limit would cost, and who drives it

# COMMAND ----------

audit = sl.audit(result.labels, group_col="group", positive=1, votes=crowd.votes)
print("Gap {gap:.3f} (95% interval {gap_low:.3f} to {gap_high:.3f})".format(**audit.summary))
display(spark.createDataFrame(audit.summary["trade_off"]))
display(audit.workers.orderBy("gap_low", ascending=False))

# COMMAND ----------

# MAGIC %md ## Labels whose rates differ by at most 0.05

# COMMAND ----------

fair = sl.fair_crowd(result.labels, group_col="group", epsilon=0.05, positive=1)
display(fair.labels.groupBy("group").avg("label"))
display(fair.labels.where("flipped"))

# COMMAND ----------

displayHTML(result.report(fair).html)

# COMMAND ----------

# MAGIC %md
# MAGIC The rule can be applied to new tasks with `sl.load_rule(spark, path).apply(labels)`.
# MAGIC There the gap holds only up to sampling error.

# COMMAND ----------

fair.rule.save(f"{FOLDER}/fairness/rule.json", overwrite=True)
result.release()
