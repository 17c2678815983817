PYTHON ?= python$(shell cat .python-version)
VENV := .venv
INSTALLED := $(VENV)/.installed
IN_VENV := . $(VENV)/bin/activate &&
BENCH_DIR ?= data/bench
BENCHMARK := dagster asset materialize --select benchmark_table
WRITE_TABLES := python scripts/write_tables.py

.PHONY: install demo paper results accuracy weights ui test test-slow lint bench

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
	$(IN_VENV) $(WRITE_TABLES) -m scripts.headlines

# Rewrites the other tables of accuracy. docs/accuracy.md says what it needs.
accuracy: install
	$(IN_VENV) set -e; \
	$(WRITE_TABLES) benchmarks/generate_samples.py $(SAMPLES); \
	$(WRITE_TABLES) benchmarks/scenario_accuracy.py $(LODES_FILE); \
	for script in generate_accuracy generate_world zones_pois evidence evidence_combinations calibration \
		national_ratios transfer_experiments; do \
		$(WRITE_TABLES) benchmarks/$$script.py; \
	done; \
	$(WRITE_TABLES) benchmarks/transfer_paper_data.py $(SAMPLES); \
	$(WRITE_TABLES) -m scripts.headlines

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

# Rewrites the tables of docs/speed.md. It needs a quiet machine for about 75 minutes.
# odpipe is compiled first, as pip has compiled the peers, since PYTHONDONTWRITEBYTECODE may be set.
bench: export ODPIPE_DATA = $(BENCH_DIR)/interfaces/store
bench: install
	$(VENV)/bin/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(VENV)/bin/python -m compileall -q odpipe assets benchmarks
	$(IN_VENV) set -e; \
	for script in interfaces lodes_zones zones_speed generate_speed evidence_speed scenario_speed export_speed \
		score_speed flow_map round_trip lodes cross_county; do \
		$(WRITE_TABLES) benchmarks/$$script.py $(BENCH_DIR)/$$script; \
	done; \
	$(WRITE_TABLES) benchmarks/pois.py $(BENCH_DIR)/pois $(if $(MONACO),--real $(MONACO)); \
	$(if $(LODES_2019),$(WRITE_TABLES) benchmarks/lodes_zones.py $(BENCH_DIR)/lodes_zones --mirror $(LODES_2019);) \
	for script in balancing learners diffusion causal_search; do $(WRITE_TABLES) benchmarks/$$script.py; done
