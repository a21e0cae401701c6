#!/usr/bin/env bash
# Prints the path of a Python of the given version, such as 3.14. If there is none, it installs one from conda-forge.
set -euo pipefail
version=$1
own="$(cd "$(dirname "$0")/.." && pwd)/.python-$version"

print_suitable() {
    # Without ensurepip, which Debian ships apart, a Python cannot make a venv.
    check='import ensurepip, sys; assert "%d.%d" % sys.version_info[:2] == sys.argv[1]; print(sys.executable)'
    for python in "${PYTHON:-python3}" "python$version" "$own/bin/python"; do
        "$python" -c "$check" "$version" 2>/dev/null && return
    done
    return 1
}

install() {
    for tool in micromamba mamba conda; do
        if command -v "$tool" >/dev/null; then
            "$tool" create -y -q -p "$own" --override-channels -c conda-forge "python=$version" && return
        fi
    done
    return 1
}

print_suitable || { install >&2 && print_suitable; } || {
    echo "These tests need Python $version, and none was found or could be installed from conda-forge." \
        "Put python$version on the PATH, or install micromamba, mamba or conda, and run this again." >&2
    exit 1
}
