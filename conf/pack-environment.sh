#!/bin/sh
# Packs a whole Python with spark-lax, for nodes that have neither: sh conf/pack-environment.sh [environment.tar.gz]
# Run it on Linux, with the nodes' kind of processor. It needs micromamba, mamba or conda.
#
# A packed venv would not do, as it holds only a link to the interpreter of the machine that made it.
# pyspark is left out, because spark-submit sends its own.
set -eu
archive=${1:-environment.tar.gz}
checkout=$(cd "$(dirname "$0")/.." && pwd)
if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Packing a Python needs micromamba, mamba or conda, and none was found. Install one of them." >&2
    exit 2
fi
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# In client mode, the driver's Python must have the same minor version.
"$conda" create --quiet --yes --prefix "$folder/python" --override-channels --channel conda-forge \
    "python=${PYTHON_VERSION:-3.11}" pip
# pip builds in the folder that it is given, so it gets a copy.
mkdir "$folder/source"
cp -R "$checkout/pyproject.toml" "$checkout/README.md" "$checkout/LICENSE" "$checkout/spark_lax" "$folder/source"
"$folder/python/bin/python" -I -m pip install --quiet --root-user-action ignore \
    --constraint "$checkout/conf/constraints/pinned.txt" "$folder/source"
tar -C "$folder/python" --use-compress-program 'gzip -1' -cf "$archive" .
echo "Wrote $archive"
