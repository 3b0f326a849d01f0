PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
PIP = PATH="$(abspath $(BIN)):$$PATH" python -m pip install --quiet

# `demo` and `test` install this checkout as editable, or else the wheel that PACKAGE names.
PACKAGE ?= .
ifeq ($(PACKAGE),.)
  INSTALL = $(PIP) --no-build-isolation --editable
  BUILD_TOOLS = $(VENV)/.installed-build
else
  INSTALL = $(PIP)
endif
# Python files are used where they lie, so only a change in their list calls for a new install.
MODULES := $(firstword $(shell find python -name '*.py' | sort | cksum))
SOURCES = pyproject.toml CMakeLists.txt python/steadfit/_version.py $(VENV)/.modules-$(MODULES) \
  $(shell find cmake cpp/include cpp/bindings -type f)

.PHONY: demo test lint bench-cpp docs serve-docs

demo: $(VENV)/.installed
	$(BIN)/python -m steadfit.demo

# Some of them: make test TEST_ARGS='tests/metrics -k kappa'
TEST_ARGS ?= -n auto
test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(TEST_ARGS)

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache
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

$(VENV)/.modules-$(MODULES): | $(BIN)/python
	rm -f $(VENV)/.modules-*
	touch $@

$(VENV)/.installed: $(SOURCES) $(BUILD_TOOLS)
	$(INSTALL) '$(PACKAGE)'
	touch $@

$(VENV)/.installed-test: $(SOURCES) $(BUILD_TOOLS)
	$(INSTALL) '$(PACKAGE)[test,bench]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-build: tools/build-requirements.txt | $(BIN)/python
	$(PIP) -r $<
	touch $@

$(VENV)/.installed-lint: tools/requirements.txt | $(BIN)/python
	$(PIP) -r $<
	touch $@

$(VENV)/.installed-docs: tools/docs-requirements.txt | $(BIN)/python
	$(PIP) -r $<
	touch $@
