"""Any command as a Spark job, such as: spark-submit jobs/run.py cleanup --config conf/nightly.toml"""

from spark_lax.cli import run

run()
