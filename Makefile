PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Two JVMs. The tests of a file share their sources, so they stay together.
SPARKS := --numprocesses 2 --dist loadfile
# The random queries are most of the work and lie side by side, so an idle worker must take some over.
WORKERS := --numprocesses auto --dist worksteal
# The suites that run again under each other writer.
WRITTEN := $(addprefix integration_tests/,engine/test_cases.py engine/test_random_queries.py safety/test_crashes.py)

# The lock file has the latest Spark. Each of these gets an environment of its own.
OLDER := 4.0 4.1
END_TO_END := integration_tests/dbt_projects -m smoke
# It needs a Spark with other jars, and so a process to itself.
ICEBERG := integration_tests/sources/test_iceberg.py
ON_OLDER := $(addprefix integration_tests/,sql/test_meanings.py engine/test_cases.py sources) --ignore $(ICEBERG)

.PHONY: setup demo test test-older test-sample test-all lint format lock

setup: $(READY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

$(READY): pyproject.toml requirements-dev.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		--requirement requirements-dev.lock --editable .
	touch $@

demo: $(READY)
	$(BIN)/python examples/demo.py

test: $(READY)
	$(BIN)/pytest tests $(WORKERS) -m "not sample"
	$(BIN)/pytest integration_tests -m smoke

.PRECIOUS: .venv/spark-%/.ready
.venv/spark-%/.ready: pyproject.toml requirements-dev.lock | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(@D)
	grep -v '^\(pyspark\|py4j\)==' requirements-dev.lock | $(BIN)/uv pip install --quiet \
		--python $(@D)/bin/python --requirement - --editable . 'pyspark==$*.*'
	touch $@

test-spark-%: .venv/spark-%/.ready
	$(<D)/bin/pytest -p no:cacheprovider $(TESTS)

test-older: TESTS ?= $(END_TO_END)
test-older:
	$(MAKE) --jobs 2 $(addprefix test-spark-,$(OLDER)) TESTS='$(TESTS)'

test-sample: $(READY)
	$(BIN)/pytest tests $(WORKERS) -m sample
	$(BIN)/pytest integration_tests $(SPARKS) -m "sample and not smoke"

test-all: $(READY)
	$(BIN)/pytest tests $(WORKERS) --resume
	$(BIN)/pytest integration_tests $(SPARKS) --resume
	$(BIN)/pytest $(WRITTEN) $(SPARKS) --resume --writer merge
	$(BIN)/pytest $(WRITTEN) $(SPARKS) --resume --writer turns
	$(BIN)/pytest integration_tests/engine/test_cases.py $(SPARKS) --resume --no-feed
	$(MAKE) test-older
	$(MAKE) test-older TESTS='$(ON_OLDER)'
	$(MAKE) test-older TESTS=$(ICEBERG)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make lock" --output-file requirements-dev.lock
