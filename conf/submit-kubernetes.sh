#!/bin/sh
# An example for Kubernetes: sh conf/submit-kubernetes.sh COMMAND ARGUMENTS. IMAGE is built from conf/Dockerfile.
set -eu
pod=spark-lax-$(date +%s)-$$
namespace=${NAMESPACE:-default}
# With no command, it aggregates.
case ${1:-} in
'' | *[!a-z]*) set -- aggregate "$@" ;;
esac
# As --conf, because --properties-file would turn the site's spark-defaults.conf off.
properties=$(sed -nE 's/^(spark\.[^ ]+) +(.+)/--conf \1=\2/p' "$(dirname "$0")/spark-cluster.conf")
spark-submit --master "k8s://${API_SERVER:?}" --deploy-mode cluster $properties \
    --conf spark.kubernetes.namespace="$namespace" \
    --conf spark.kubernetes.driver.pod.name="$pod" \
    --conf spark.kubernetes.container.image="${IMAGE:?}" \
    --conf spark.kubernetes.authenticate.driver.serviceAccountName=spark \
    local:///opt/spark-lax/jobs/run.py "$@"
# spark-submit exits 0 even if the driver failed (SPARK-26365), so the driver's own status is passed on.
status=$(kubectl get pod "$pod" --namespace "$namespace" \
    -o 'jsonpath={.status.containerStatuses[?(@.name=="spark-kubernetes-driver")].state.terminated.exitCode}')
exit "${status:-1}"
