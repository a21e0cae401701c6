"""Labels and worker qualities. Takes the arguments of `spark-lax aggregate`."""

import sys

from spark_lax.cli import run

run(["aggregate", *sys.argv[1:]])
