"""The gap between groups. Takes the arguments of `spark-lax audit`."""

import sys

from spark_lax.cli import run

run(["audit", *sys.argv[1:]])
