#!/usr/bin/env bash
# Prints the home of a Java with one of the given major versions. If there is none, it installs Java 17.
set -euo pipefail
own="$(cd "$(dirname "$0")/.." && pwd)/.java"

print_suitable() {
    for java in "${JAVA_HOME:-}/bin/java" java "$own/bin/java" /usr/lib/jvm/*/bin/java; do
        settings=$("$java" -XshowSettings:properties -version 2>&1) || continue
        for version in "$@"; do
            if grep -q "java.specification.version = $version\$" <<<"$settings"; then
                sed -n 's/^ *java.home = //p' <<<"$settings"
                return
            fi
        done
    done
    return 1
}

install() {
    for tool in micromamba mamba conda; do
        if command -v "$tool" >/dev/null; then
            "$tool" create -y -q -p "$own" --override-channels -c conda-forge openjdk=17 && return
        fi
    done
    command -v apt-get >/dev/null && [ "$(id -u)" = 0 ] && apt-get update -q && apt-get install -y -q openjdk-17-jre-headless
}

print_suitable "$@" || { install >&2 && print_suitable "$@"; } || {
    line="sudo apt-get install openjdk-17-jre-headless"
    [ "$(uname)" != Darwin ] || line="brew install --cask temurin@17"
    echo "Spark needs Java 17. Install it, and run this again: $line" >&2
    exit 1
}
