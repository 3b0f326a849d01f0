PYTHON ?= python3
VENV ?= .venv
# What `demo` and `test` install: this checkout, or a wheel.
PACKAGE ?= .
BIN = $(VENV)/bin
SOURCES = pyproject.toml CMakeLists.txt $(shell find cmake cpp python -type f -not -name '*.pyc')

.PHONY: demo test lint bench-cpp docs serve-docs

demo: $(VENV)/.installed
	$(BIN)/python -m steadfit.demo

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto $(TEST_ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp bench/cpp -name '*.[ch]pp' -type f | xargs $(BIN)/clang-format --dry-run --Werror

# Needs Google Benchmark (Debian: libbenchmark-dev). Builds build/bench/bench/cpp/bench_<isa>.
bench-cpp: $(VENV)/.installed-lint
	PATH="$(abspath $(BIN)):$$PATH" cmake -S . -B build/bench -G Ninja -DSTEADFIT_TESTS=OFF \
	  -DSTEADFIT_BENCHMARKS=ON -DSTEADFIT_WERROR=ON -DPython_EXECUTABLE=$(abspath $(BIN))/python $(CMAKE_ARGS)
	$(BIN)/cmake --build build/bench

# Builds the manual in build/site, and fails on a broken link. `make test` runs its snippets.
docs: $(VENV)/.installed-docs
	PATH="$(abspath $(BIN)):$$PATH" mkdocs build

# Its search needs a server.
serve-docs: $(VENV)/.installed-docs
	PATH="$(abspath $(BIN)):$$PATH" mkdocs serve

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet '$(PACKAGE)'
	touch $@

$(VENV)/.installed-test: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet '$(PACKAGE)[test,bench]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-lint: tools/requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	touch $@

$(VENV)/.installed-docs: tools/docs-requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	touch $@
