# Each target makes the environment that it needs. PYTHON must be 3.11 or later; test-oldest needs 3.11.
PYTHON ?= python3
SHELL := bash
.SHELLFLAGS := -euo pipefail -c

JAVA := java_home=$$(bash conf/java-home.sh 17 21); export JAVA_HOME=$$java_home;
JAVA_17 := java_home=$$(bash conf/java-home.sh 17); export JAVA_HOME=$$java_home;
SPECS := pyproject.toml $(wildcard conf/constraints/*.txt)

.PHONY: demo test test-slow test-oldest test-connect test-serverless lint

demo: .venv/installed
	@.venv/bin/spark-lax demo --output demo-output

test: .venv/tools
	@$(JAVA) .venv/bin/pytest -q -n 2 --dist loadgroup -m 'not slow' $(ARGS)

test-slow: .venv/tools
	@$(JAVA) .venv/bin/pytest -q -n 2 -m slow $(ARGS)

# Spark 3.5 with the library versions of Databricks 15.4, and no Numba.
test-oldest: .venv-oldest/installed
	@$(JAVA_17) .venv-oldest/bin/pytest -q -m portable $(ARGS)

# The newest Spark, through a Spark Connect server on loopback.
test-connect test-serverless: .venv-newest/installed
	@$(JAVA) LAX_SESSION=$(@:test-%=%) .venv-newest/bin/pytest -q -m '$(if $(findstring connect,$@),portable and spark,serverless)' $(ARGS)

lint: .venv/tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

MAKE_VENV = $(PYTHON) -c 'import sys; sys.exit("Run make with PYTHON=python3.11, or later." * (sys.version_info < (3, 11)) or 0)'; \
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
INSTALL = $(@D)/bin/pip install -q --disable-pip-version-check

.venv/installed: $(SPECS)
	@$(MAKE_VENV)
	$(INSTALL) -c conf/constraints/pinned.txt -e .
	@touch $@

.venv/tools: .venv/installed
	$(INSTALL) -c conf/constraints/pinned.txt -e '.[spark,test,test-s3,test-statistics,lint]' delta-spark
	@touch $@

.venv-oldest/installed: $(SPECS)
	@$(MAKE_VENV)
	$(INSTALL) -c conf/constraints/oldest.txt -e '.[test]' pyspark
	@touch $@

.venv-newest/installed: $(SPECS)
	@$(MAKE_VENV)
	$(INSTALL) -c conf/constraints/newest.txt -e '.[spark,test]' 'pyspark[connect]'
	@touch $@
