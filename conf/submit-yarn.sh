#!/bin/sh
# An example for YARN. environment.tar.gz is a packed Python with spark-lax and Numba (docs/deployment.md).
exec spark-submit --master yarn --deploy-mode cluster \
    --properties-file conf/spark-cluster.conf \
    --num-executors 10 \
    --archives environment.tar.gz#environment \
    --conf spark.pyspark.python=./environment/bin/python \
    --files conf/aggregate.toml \
    jobs/aggregate.py --config aggregate.toml "$@"
