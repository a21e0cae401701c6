#!/bin/sh
# An example for YARN. environment.tar.gz is a packed Python with spark-lax and Numba (docs/deployment.md).
# As --conf, because --properties-file would turn the site's spark-defaults.conf off.
properties=$(sed -nE 's/^(spark\.[^ ]+) +(.+)/--conf \1=\2/p' conf/spark-cluster.conf)
exec spark-submit --master yarn --deploy-mode cluster $properties \
    --num-executors 10 \
    --archives environment.tar.gz#environment \
    --conf spark.pyspark.python=./environment/bin/python \
    --files conf/aggregate.toml \
    jobs/aggregate.py --config aggregate.toml "$@"
