from spark_lax.cli import run

run()
