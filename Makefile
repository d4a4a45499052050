PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test suite quick lint chromium services weights

demo: $(INSTALLED)
	$(BIN)/raincheck demo

# The two installations overlap, and the linters use the time that the tests spend waiting for servers.
test:
	@$(MAKE) --no-print-directory --jobs 2 lint suite

# Whole files go to each worker, since the tests of a file share their servers and trained models. They go in their
# folders' order: sorted by their number of tests, the slowest files would come last and leave a worker idle.
suite: $(INSTALLED) chromium
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

quick: $(INSTALLED)
	$(BIN)/pytest -n 2 -m "not slow"

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The pretrained weights, from a folder of records: make weights RECORDS=PATH
weights: $(INSTALLED)
	$(BIN)/raincheck pretrain "$(RECORDS)" --out models/shipped --workspace .benchmarks/pretraining

chromium:
	@command -v chromium >/dev/null || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -y -qq chromium; }

WEED ?= .venv/seaweedfs/bin/weed
POSTGRES ?= $$(dirname "$$(ls -v /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -1)")

# The main job through a team's servers, on loopback. docs/teams.md says what it checks.
services: $(INSTALLED) $(WEED)
	@test -x "$(POSTGRES)/initdb" || { $(AS_ROOT) apt-get update -qq && $(AS_ROOT) apt-get install -y -qq postgresql; }
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dask,postgres,s3]"
	$(BIN)/python -m benchmarks.services drill "$(WEED)" "$(POSTGRES)"

$(WEED): | $(INSTALLED)
	@command -v micromamba >/dev/null || { echo "Install micromamba, or name your own SeaweedFS: make services WEED=PATH"; exit 1; }
	micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/seaweedfs" --override-channels -c conda-forge seaweedfs=4.18

AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
