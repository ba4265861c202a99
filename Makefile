# Each target installs what it needs: Debian packages with apt, and Python ones into .venv.

PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

PIP := .venv/bin/pip --quiet --disable-pip-version-check
SOURCES := Cargo.toml Cargo.lock pyproject.toml python/Cargo.toml $(shell find src python -name '*.rs' -o -name '*.py' -o -name '*.pyi')
REDIS := redis redis-cluster redis-sentinel
SCRIPTS := .ci/run scripts/demo scripts/need servers/servers

.PHONY: demo test lint test-core test-python bench compiler servers

demo: .venv/package
	scripts/demo

test: lint test-core test-python

lint: .venv/package .venv/group-test servers
	scripts/need shellcheck=shellcheck
	cargo clippy --version >/dev/null && cargo fmt --version >/dev/null || rustup component add clippy rustfmt
	cargo fmt --all --check
	cargo clippy --locked -- -D warnings
	cargo clippy --locked --workspace --all-targets -- -D warnings
	ruff check
	ruff format --check
	mypy
	python -m mypy.stubtest oncewrite._native
	shellcheck $(SCRIPTS)
	servers/servers javac hbase -Xlint:all,-path,-processing,-classfile -Werror -d build/java servers/HBaseTool.java benches/baselines/HBaseWriter.java

# Without features, `cargo test` needs no server.
test-core: compiler servers
	trap 'servers/servers stop $(REDIS)' EXIT; servers/servers start $(REDIS) && cargo test --locked --all-features

test-python: .venv/package .venv/group-test servers
	pytest

# `make bench ONLY='load claims'` runs just those parts.
bench: .venv/package .venv/group-bench servers
	python benches/run.py $(ONLY)

compiler:
	scripts/need cc=build-essential

servers:
	scripts/need mvn=maven redis-server=redis-server openssl=openssl

.venv/tools:
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need python3-venv
	$(PYTHON) -m venv .venv
	$(PIP) install --upgrade 'pip>=25.1'
	touch $@

.venv/group-%: pyproject.toml .venv/tools
	$(PIP) install --group $*
	touch $@

.venv/package: $(SOURCES) .venv/tools | compiler
	@echo "building the package; the first time takes a few minutes"
	$(PIP) install --force-reinstall .
	touch $@
