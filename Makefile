PYTHON ?= python3
BIN := .venv/bin
# Each worker starts on its own half of the tests, so that the two seldom compile the same code.
TWO_WORKERS := -n 2 --dist worksteal
# Or every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: venv benchmark install test slow examples lint docs site notebooks speed

benchmark: .venv/.installed
	$(BIN)/patience-gym benchmark $(ARGS)

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest $(TWO_WORKERS) $(ARGS)

slow: .venv/.installed-dev
	$(BIN)/pytest $(TWO_WORKERS) -m slow $(ARGS)

# Tianshou holds pandas back, so its extra is kept out of `make test`.
examples: .venv/.installed-dev .venv/.installed-examples
	$(BIN)/pytest $(TWO_WORKERS) -m examples tests/test_examples.py $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/.installed
	$(BIN)/python docs/generate.py
	$(MAKE) site

# A broken link is a warning, and a warning fails the build.
site: .venv/.installed-dev
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . site

notebooks: .venv/.installed-notebooks
	for notebook in notebooks/*.ipynb; do $(BIN)/jupyter execute --inplace $$notebook || exit; done

speed: .venv/.installed-peers
	$(BIN)/python benchmarks/speed.py $(ARGS)

# A Python that is named takes the place of any other. Else only one that is too old is replaced.
IDENTIFY := -c 'import sys; print(sys.version); sys.exit(sys.version_info < (3, 11))'
OWN := $(shell test -e $(BIN)/pip && own=$$($(BIN)/python $(IDENTIFY) 2>/dev/null) && echo "$$own")
WANTED := $(if $(and $(OWN),$(filter file,$(origin PYTHON))),$(OWN),$(shell $(PYTHON) $(IDENTIFY)))
REMAKE := $(if $(and $(OWN),$(findstring $(OWN),$(WANTED))),,venv)

venv:
ifneq ($(REMAKE),)
	@$(PYTHON) $(IDENTIFY) >/dev/null || { echo "patience-gym needs Python 3.11 or newer: name one, as in make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(if $(wildcard .venv/pyvenv.cfg),--clear) .venv
endif

.venv/.installed: pyproject.toml constraints.txt $(REMAKE)
	$(BIN)/pip install -c constraints.txt -e .
	touch $@

# Most of what the extras install is never imported, and compiling it would double the wait.
.venv/.installed-%: pyproject.toml constraints.txt $(REMAKE)
	$(BIN)/pip install --no-compile -c constraints.txt -e ".[$*]"
	touch $@
