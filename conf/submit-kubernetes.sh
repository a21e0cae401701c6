#!/bin/sh
# An example for Kubernetes. IMAGE is built from conf/Dockerfile.
set -eu
pod=spark-lax-$(date +%s)-$$
namespace=${NAMESPACE:-default}
# As --conf, because --properties-file would turn the site's spark-defaults.conf off.
properties=$(sed -nE 's/^(spark\.[^ ]+) +(.+)/--conf \1=\2/p' conf/spark-cluster.conf)
spark-submit --master "k8s://${API_SERVER:?}" --deploy-mode cluster $properties \
    --conf spark.executor.instances=10 \
    --conf spark.kubernetes.namespace="$namespace" \
    --conf spark.kubernetes.driver.pod.name="$pod" \
    --conf spark.kubernetes.container.image="${IMAGE:?}" \
    --conf spark.kubernetes.authenticate.driver.serviceAccountName=spark \
    local:///opt/spark-lax/jobs/aggregate.py "$@"
# spark-submit exits 0 even if the driver failed (SPARK-26365), so the driver's own status is passed on.
status=$(kubectl get pod "$pod" --namespace "$namespace" \
    -o 'jsonpath={.status.containerStatuses[?(@.name=="spark-kubernetes-driver")].state.terminated.exitCode}')
exit "${status:-1}"
