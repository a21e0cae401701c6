"""Prints the labels that the installed spark-lax gives on Spark. It uses only the public functions.

python release_labels.py DATA METHOD,METHOD SHARDS,SHARDS
"""

import json
import os
import sys
from itertools import product
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

import spark_lax as sl

if __name__ == "__main__":
    os.environ["PYSPARK_PYTHON"] = sys.executable
    local = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2"}
    spark, labels = SparkSession.builder.master("local[2]").config(map=local).getOrCreate(), {}
    for path in Path(sys.argv[1], "accuracy").glob("*/labels.csv"):
        votes = spark.createDataFrame(pd.read_csv(path, dtype=str)).cache()
        for method, shards in product(sys.argv[2].split(","), sys.argv[3].split(",")):
            with sl.aggregate(votes, method=method, shards=int(shards)) as result:
                labels[f"{path.parent.name} {method} {shards}"] = dict(result.labels.select("task", "label").collect())
        votes.unpersist()
    print(json.dumps(labels))
