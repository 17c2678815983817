PYTHON ?= python3
VENV := .venv
INSTALLED := $(VENV)/.installed
IN_VENV := . $(VENV)/bin/activate &&
BENCH_DIR ?= data/bench
BENCHMARK := dagster asset materialize --select benchmark_table

.PHONY: install demo paper results weights ui test test-slow lint bench

install: $(INSTALLED)

$(VENV)/bin/activate:
	$(PYTHON) -m venv $(VENV)

# DAGSTER_MODULE_NAME would serve both Dagster commands, but makes `dagster dev` hang.
$(INSTALLED): pyproject.toml constraints.txt | $(VENV)/bin/activate
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[cluster,zones,dev]'
	grep -q DAGSTER_HOME $(VENV)/bin/activate || printf '%s\n' \
		'export DAGSTER_CLI_ASSET_MATERIALIZE_MODULE_NAME=odpipe.assets' \
		'export DAGSTER_HOME="$${DAGSTER_HOME:-$${VIRTUAL_ENV%/*}/dagster_home}"' >> $(VENV)/bin/activate
	touch $@

demo: install
	$(IN_VENV) ODPIPE_DATASET=sample $(BENCHMARK)

paper: install
	$(IN_VENV) ODPIPE_DATASET=published $(BENCHMARK)

# Every run behind docs/results.md: about four hours of one core.
results: install
	$(IN_VENV) ODPIPE_DATASET=published ODPIPE_TRACKS=all $(BENCHMARK) && python scripts/results.py --fit

# Needs ODPIPE_PLACES, the folder of places that the weights learn from.
weights: install
	$(IN_VENV) python -m scripts.weights && python -m scripts.intervals

ui: install
	$(IN_VENV) dagster dev

test: install
	$(IN_VENV) pytest --numprocesses 2 --dist loadfile

test-slow: install
	$(IN_VENV) pytest -m slow --numprocesses 2 --dist loadfile

lint: install
	$(IN_VENV) ruff check . && ruff format --check . && mypy && lint-imports

# Needs a quiet machine for about an hour.
bench: install
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(IN_VENV) export ODPIPE_DATASET=published && set -e && \
	dagster asset materialize --select trained_models --partition wedan; \
	for script in interfaces lodes cross_county lodes_zones pois round_trip zones_speed generate_speed \
		evidence_speed scenario_speed export_speed flow_map; do \
		python benchmarks/$$script.py $(BENCH_DIR)/$$script; \
	done; \
	for script in learners balancing diffusion causal_search; do python benchmarks/$$script.py; done
