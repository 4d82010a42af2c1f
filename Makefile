PYTHON ?= python3
BIN := .venv/bin
# PyTorch is large, so its environment outlives any one checkout.
ECOSYSTEM ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fastrec-ecosystem
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard rust/fuzz/fuzz_targets/*.rs)))

export PATH := $(PATH):$(HOME)/.cargo/bin
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python

.PHONY: demo test test-ecosystem test-install bench lint fmt fuzz dev rust
.NOTPARALLEL:

demo: dev .venv/has-demo
	@$(BIN)/python examples/demo.py $(if $(SRC),"$(SRC)")

test: dev .venv/has-test
	cargo test --locked --workspace --exclude fastrec-python
	$(BIN)/python -m pytest

test-ecosystem: dev
	PYTHON="$(PYTHON)" .ci/ecosystem-env "$(ECOSYSTEM)" ecosystem
	PYTHONPATH="$(CURDIR)/python" "$(ECOSYSTEM)/bin/python" -m pytest tests/ecosystem

test-install: rust .venv/has-test
	$(BIN)/python -m pytest tests/install

bench: dev
	PYTHON="$(PYTHON)" .ci/ecosystem-env "$(ECOSYSTEM)" bench
	PYTHONPATH="$(CURDIR)/python" "$(ECOSYSTEM)/bin/python" -m pytest benches \
		$(if $(SRC),--images="$(SRC)") $(if $(LARGE),--large-images="$(LARGE)") \
		$(if $(ONLY),-k "$(ONLY)")

lint: dev .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml fastrec._native
	cargo fmt --all --check
	cargo fmt --check --manifest-path rust/fuzz/Cargo.toml
	cargo clippy --locked --workspace --all-targets -- -D warnings

fmt: rust .venv/has-lint
	$(BIN)/ruff check --fix --select I
	$(BIN)/ruff format
	cargo fmt --all
	cargo fmt --manifest-path rust/fuzz/Cargo.toml

# Without a sanitizer, cargo-fuzz runs on stable Rust. A target's fixtures, if any, are its seeds.
fuzz: rust
	command -v cargo-fuzz >/dev/null || cargo install cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		mkdir -p rust/fuzz/corpus/$$target; \
		cargo fuzz run --sanitizer none --fuzz-dir rust/fuzz $$target rust/fuzz/corpus/$$target \
			$$(ls -d tests/fixtures/$$target 2>/dev/null) -- -max_total_time=$(FUZZ_SECONDS) -timeout=10 || exit; \
	done

dev: rust .venv/has-build
	VIRTUAL_ENV="$(CURDIR)/.venv" env -u CONDA_PREFIX $(BIN)/maturin develop --release --quiet

rust:
	@command -v cargo >/dev/null || { echo "fastrec needs Rust to build: install it from https://rustup.rs" >&2; exit 1; }

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group $*
	@touch $@
