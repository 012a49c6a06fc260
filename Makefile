PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard ext/stook_ext/*.pyx ext/stook_ext/*.pxd ext/stook_ext/*.h)

.PHONY: build demo test lint bench clean

build: .venv/built

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/built

.venv/built: .venv/installed setup.py $(KERNELS)
	test $@ -nt setup.py $(foreach file,$(KERNELS),-a $@ -nt $(file)) || \
		$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

test: build
	$(BIN)/pytest

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(filter-out %.h,$(KERNELS))
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/peers: .venv/installed
	$(BIN)/pip install --quiet --editable '.[bench]'
	touch $@

bench: build .venv/peers
	$(BIN)/python -m bench $(ARGS)

clean:
	rm -rf .venv .demo build ext/stook_ext/*.so
