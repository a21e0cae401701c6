"""One night's batch into a label store. Takes the arguments of `spark-lax update`."""

import sys

from spark_lax.cli import run

run(["update", *sys.argv[1:]])
