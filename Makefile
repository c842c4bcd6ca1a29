# Each target sets up .venv by itself. The package does not need make: docs/usage.md has the plain commands.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test test-notebooks test-full lint notebooks figures

demo: .venv/with-base
	$(BIN)/hqc tune --level 1 --revision v5.0 --family sparse --top 3
	$(BIN)/hqc generate kem --level 1 --revision v5.0 --out build/demo

test: .venv/with-test
	$(BIN)/python -m pytest -n auto

test-notebooks: .venv/with-test
	$(BIN)/python -m pytest -m notebook --durations=0

test-full: .venv/with-test
	$(BIN)/python -m pytest -n auto -m ""

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: .venv/with-notebooks
	$(BIN)/jupyter lab notebooks

figures: .venv/with-base
	$(BIN)/python -m benchmarks.figures

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".$(if $(filter base,$*),,[$*])"
	@touch $@
