#!/bin/sh
# Runs a command on YARN, and exits with that command's own status:
#
#     sh conf/submit-yarn.sh update --config conf/nightly.toml --batch-id 2026-01-31
#
# ENVIRONMENT   the archive from conf/pack-environment.sh, here or on HDFS (default: environment.tar.gz)
# DEPLOY_MODE   cluster (the default) or client. In client mode, the driver is PYSPARK_DRIVER_PYTHON or python3.
# PROPERTIES    more files like conf/spark-cluster.conf, with spaces between them. A later property wins.
set -eu
conf=$(dirname "$0")
mode=${DEPLOY_MODE:-cluster}

# With no command, it aggregates.
case ${1:-} in
'' | *[!a-z]*) set -- aggregate --config "$conf/aggregate.toml" "$@" ;;
esac

# In cluster mode the driver is on another machine, so the config is sent along, into its working folder.
config=
if [ "$mode" = cluster ]; then
    previous=
    for argument; do
        shift
        case $previous:$argument in
        --config:*) config=$argument && set -- "$@" "$(basename "$config")" ;;
        *:--config=*) config=${argument#--config=} && set -- "$@" "--config=$(basename "$config")" ;;
        *) set -- "$@" "$argument" ;;
        esac
        previous=$argument
    done
fi
set -- "$conf/../jobs/run.py" "$@"
if [ -n "$config" ]; then
    set -- --files "$config" "$@"
fi
if [ "$mode" = client ]; then
    set -- --conf "spark.pyspark.driver.python=${PYSPARK_DRIVER_PYTHON:-python3}" "$@"
fi

# As --conf, because --properties-file would turn the site's spark-defaults.conf off. They are put in front, last first.
# shellcheck disable=SC2086
properties=$(awk '/^spark\./ { lines = $0 "\n" lines } END { printf "%s", lines }' "$conf/spark-cluster.conf" ${PROPERTIES:-})
while read -r name value; do
    set -- --conf "$name=$value" "$@"
done <<END
$properties
END

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
{
    status=0
    # YARN would run a failed job again, although a breached gate or bad input will fail again too.
    spark-submit --master yarn --deploy-mode "$mode" \
        --conf spark.yarn.maxAppAttempts=1 \
        --archives "${ENVIRONMENT:-environment.tar.gz}#environment" \
        --conf spark.pyspark.python=./environment/bin/python \
        "$@" 2>&1 || status=$?
    echo "$status" >"$folder/status"
} | tee "$folder/log"
status=$(cat "$folder/status")

# In cluster mode, spark-submit exits with 1 after any failure. The command's status is in YARN's diagnostics.
if [ "$mode" = cluster ] && [ "$status" != 0 ]; then
    reported=$(sed -nE 's/.*User application exited with (status )?([23])([^0-9].*)?$/\2/p' "$folder/log" | tail -n 1)
    status=${reported:-$status}
    application=$(grep -oE 'application_[0-9]+_[0-9]+' "$folder/log" | tail -n 1)
    if [ -n "$application" ]; then
        echo "The command's own messages are in: yarn logs -applicationId $application" >&2
    fi
fi
exit "$status"
