PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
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

DEMO := $(BIN)/stook --home .demo/home

# A copy of Python's library, without its caches, tests and installed packages.
.demo/python: | build
	@mkdir -p .demo && rm -rf $@.part
	@$(BIN)/python -c 'import shutil, sys, sysconfig; shutil.copytree( \
		sysconfig.get_path("stdlib"), sys.argv[1], symlinks=True, ignore=shutil.ignore_patterns( \
		"__pycache__", "*-packages", "test", "tests", "idle_test", "config-*", "lib-dynload", \
		"*.whl", "*.pickle", "*.exe", "*.gif", "*.ico", "*.png"))' $@.part
	@mv $@.part $@

demo: build .demo/python
	$(DEMO) crawl .demo/python docs
	@echo
	$(DEMO) search --limit 3 temporary directory cleanup
	@echo
	@echo "Try more:"
	@echo "  export STOOK_HOME='$(CURDIR)/.demo/home' PATH='$(CURDIR)/$(BIN)':\"\$$PATH\""
	@echo "  stook search '\"context manager\" async* -test'"
	@echo "  stook search permissions --as anyone   # as a visitor, who may read none of this"
	@echo "  stook crawl ~/Documents"
	@echo "  stook status"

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
