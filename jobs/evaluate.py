"""Labels against the truth. Takes the arguments of `spark-lax evaluate`."""

import sys

from spark_lax.cli import run

run(["evaluate", *sys.argv[1:]])
