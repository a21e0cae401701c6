"""Labels within a fairness limit. Takes the arguments of `spark-lax aggregate`, and insists on a limit."""

import sys

from spark_lax.cli import run

run(["aggregate", *sys.argv[1:]], required=["epsilon"])
