# Each target makes the environment that it needs. PYTHON must be 3.11 or later.
# The oldest and the newest environment find or install their own Python, with conf/python.sh.
PYTHON ?= python3
SHELL := bash
.SHELLFLAGS := -euo pipefail -c

JAVA := java_home=$$(bash conf/java-home.sh 17 21); export JAVA_HOME=$$java_home;
JAVA_17 := java_home=$$(bash conf/java-home.sh 17); export JAVA_HOME=$$java_home;
SPECS := pyproject.toml $(wildcard conf/constraints/*.txt)

.PHONY: demo docs test test-slow test-oldest test-newest test-connect test-serverless test-iceberg test-cluster test-standalone lint

demo: .venv/installed
	@.venv/bin/spark-lax demo --output demo-output

# The manual as a site, in site/. A broken link fails it.
docs: .venv/tools
	@.venv/bin/mkdocs build --config-file conf/mkdocs.yml

test: .venv/tools
	@$(JAVA) .venv/bin/pytest -q -n 2 --dist loadgroup -m 'not slow' $(ARGS)

test-slow: .venv/tools
	@$(JAVA) .venv/bin/pytest -q -n 2 -m 'slow and not iceberg and not cluster' $(ARGS)

# Spark 3.5 with the library versions of Databricks 15.4, and no Numba.
test-oldest: .venv-oldest/installed
	@$(JAVA_17) .venv-oldest/bin/pytest -q -m portable $(ARGS)

# Python 3.14 and pandas 3: the tests that need no Spark.
test-newest: .venv-newest/installed
	@$(JAVA) .venv-newest/bin/pytest -q -m 'not spark and not slow' $(ARGS)

# The same environment with the newest Spark, through a Spark Connect server on loopback.
test-connect test-serverless: .venv-newest/installed
	@$(JAVA) LAX_SESSION=$(@:test-%=%) .venv-newest/bin/pytest -q -m '$(if $(findstring connect,$@),portable and spark,serverless)' $(ARGS)

test-iceberg: .venv-iceberg/installed
	@$(JAVA) LAX_SESSION=iceberg .venv-iceberg/bin/pytest -q -m iceberg $(ARGS)

# Real clusters on loopback: a standalone one, and HDFS with YARN.
test-cluster: .venv/tools
	@$(JAVA_17) LAX_SESSION=cluster .venv/bin/pytest -q -m cluster $(ARGS)

test-standalone:
	@$(MAKE) --no-print-directory test-cluster ARGS=tests/platforms/test_standalone.py

lint: .venv/tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

MAKE_VENV = $(PYTHON) -c 'import sys; sys.exit("Run make with PYTHON=python3.11, or later." if sys.version_info < (3, 11) else 0)'; \
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
# Takes a version of Python. A venv that was made with another one is replaced.
MAKE_VENV_WITH = test -x $(@D)/bin/python$(1) -a -x $(@D)/bin/pip || \
	{ python=$$(PYTHON=$(PYTHON) bash conf/python.sh $(1)); "$$python" -m venv --clear $(@D); }
INSTALL = $(@D)/bin/pip install -q --disable-pip-version-check

.venv/installed: $(SPECS)
	@$(MAKE_VENV)
	$(INSTALL) -c conf/constraints/pinned.txt -e .
	@touch $@

.venv/tools: .venv/installed
	$(INSTALL) -c conf/constraints/pinned.txt -e '.[spark,delta,test,test-s3,test-statistics,lint,docs]' delta-spark
	@touch $@

.venv-oldest/installed: $(SPECS)
	@$(call MAKE_VENV_WITH,3.11)
	$(INSTALL) -c conf/constraints/oldest.txt -e '.[test]' pyspark
	$(@D)/bin/pip uninstall -q -y numba llvmlite
	@touch $@

.venv-newest/installed: $(SPECS)
	@$(call MAKE_VENV_WITH,3.14)
	$(INSTALL) -c conf/constraints/newest.txt -e '.[spark,delta,test,test-statistics]' 'pyspark[connect]'
	@touch $@

.venv-iceberg/installed: $(SPECS)
	@$(MAKE_VENV)
	grep -v '^pyspark==' conf/constraints/pinned.txt > $(@D)/pinned.txt
	$(INSTALL) -c $(@D)/pinned.txt -c conf/constraints/iceberg.txt -e '.[spark,test]'
	@touch $@
