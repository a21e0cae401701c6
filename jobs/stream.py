"""New files or rows into a label store. Takes the arguments of `spark-lax stream`."""

import sys

from spark_lax.cli import run

run(["stream", *sys.argv[1:]])
