# Each target installs what it needs: Debian packages with apt, and Python ones into .venv.

PYTHON ?= python3
PREFIX ?= /usr/local
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/build/tools/bin:$(PATH)

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
BUILT := $(abspath $(or $(CARGO_TARGET_DIR),target))/release
C_NAME := oncewrite-c-$(VERSION)-$(shell uname -sm | tr 'A-Z ' a-z-)
PIP := .venv/bin/pip --quiet --disable-pip-version-check
MAVEN := mvn --batch-mode --quiet -f java/pom.xml -Dnative.folder=$(BUILT)
CBINDGEN := cbindgen --quiet --config c/cbindgen.toml c/src/lib.rs --output include/oncewrite.h
SOURCES := Cargo.toml Cargo.lock pyproject.toml python/Cargo.toml $(shell find src python -name '*.rs' -o -name '*.py' -o -name '*.pyi')
REDIS := redis redis-cluster redis-sentinel
SCRIPTS := .ci/run c/install scripts/demo scripts/need servers/servers

.PHONY: demo test lint test-core test-bindings bench install jar dist header native compiler servers

demo: .venv/package
	scripts/demo

test: lint test-core test-bindings

lint: .venv/package .venv/group-test build/tools/bin/cbindgen jar servers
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
	$(CBINDGEN) --verify
	$(CC) -std=c99 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -Iinclude include/oncewrite.h benches/bindings/*.c
	$(CXX) -std=c++11 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ include/oncewrite.h
	$(call javac,hbase,servers/HBaseTool.java benches/baselines/HBaseWriter.java benches/bindings/Rounds.java benches/bindings/StoreFilePeer.java)
	$(call javac,peers,benches/bindings/Rounds.java benches/bindings/Bench.java benches/baselines/KuduWriter.java)

javac = CLASSPATH=java/target/classes servers/servers javac $(1) -Xlint:all,-path,-processing,-classfile -Werror -d build/java $(2)

# Without features, `cargo test` needs no server.
test-core: compiler servers
	trap 'servers/servers stop $(REDIS)' EXIT; servers/servers start $(REDIS) && cargo test --locked -p oncewrite -p oncewrite-c

# The tests of C and Java, and of the examples, are run from pytest too, against what is in dist/.
test-bindings: .venv/package .venv/group-test dist servers
	scripts/need valgrind=valgrind cmake=cmake pkg-config=pkg-config git=git mariadbd=mariadb-server
	pytest

# `make bench ONLY='load claims'` runs just those parts.
bench: .venv/package .venv/group-bench jar servers
	c/install $(BUILT) build/bench/c $(VERSION)
	python benches/run.py $(ONLY)

install: native
	c/install $(BUILT) '$(DESTDIR)$(PREFIX)' $(VERSION)

# It also goes into the local Maven repository.
jar: native
	scripts/need mvn=maven
	$(MAVEN) install

dist: .venv/group-dist native jar
	rm -rf dist
	maturin build --quiet --release --out dist
	maturin sdist --out dist
	cp java/target/oncewrite-$(VERSION)*.jar dist
	c/install $(BUILT) dist/$(C_NAME) $(VERSION)
	cp LICENSE dist/$(C_NAME)
	tar -C dist -czf dist/$(C_NAME).tar.gz $(C_NAME)

header: build/tools/bin/cbindgen
	$(CBINDGEN)

# Built together, they share one build of the core.
native: compiler
	cargo build --locked --release -p oncewrite-c -p oncewrite-java -p oncewrite-bench

compiler:
	scripts/need c++=build-essential

servers:
	scripts/need mvn=maven redis-server=redis-server openssl=openssl

build/tools/bin/cbindgen: | compiler
	cargo install --quiet --locked --debug --root build/tools cbindgen@0.29.4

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
