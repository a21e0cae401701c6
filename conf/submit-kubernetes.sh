#!/bin/sh
# An example for Kubernetes. IMAGE is Spark's Python image plus spark-lax, Numba and /opt/spark-lax/jobs.
exec spark-submit --master "k8s://${API_SERVER:?}" --deploy-mode cluster \
    --properties-file conf/spark-cluster.conf \
    --conf spark.executor.instances=10 \
    --conf spark.kubernetes.container.image="${IMAGE:?}" \
    --conf spark.kubernetes.authenticate.driver.serviceAccountName=spark \
    local:///opt/spark-lax/jobs/aggregate.py "$@"
