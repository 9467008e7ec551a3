PYTHON ?= python3
BIN := .venv/bin

.PHONY: benchmark install test slow examples lint docs notebooks speed

benchmark: .venv/.installed
	$(BIN)/patience-gym benchmark $(ARGS)

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 $(ARGS)

slow: .venv/.installed-dev
	$(BIN)/pytest -n 2 -m slow $(ARGS)

# Tianshou holds pandas back, so its extra is kept out of `make test`.
examples: .venv/.installed-dev .venv/.installed-examples
	$(BIN)/pytest -n 2 -m examples tests/test_examples.py $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed
	$(BIN)/python docs/generate.py

notebooks: .venv/.installed-notebooks
	for notebook in notebooks/*.ipynb; do $(BIN)/jupyter execute --inplace $$notebook || exit; done

speed: .venv/.installed-peers
	$(BIN)/python benchmarks/speed.py $(ARGS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -c constraints.txt -e ".[$*]"
	touch $@
