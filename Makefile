PYTHON ?= python3
BIN := .venv/bin
# PyTorch is large, so its environment outlives any one checkout.
ECOSYSTEM ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/fastrec-ecosystem
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard rust/fuzz/fuzz_targets/*.rs)))

export PATH := $(PATH):$(HOME)/.cargo/bin
# Packages are installed uncompiled, so Python must keep the bytecode of what it imports.
unexport PYTHONDONTWRITEBYTECODE
export PYO3_PYTHON := $(CURDIR)/$(BIN)/python
# Link-time optimisation gains up to 8% on small records, but the tests could not share its build.
export CARGO_PROFILE_RELEASE_LTO = false
bench wheels: CARGO_PROFILE_RELEASE_LTO = thin
# The tests already fill the cores, so the idle threads of maths libraries would only spin.
test test-ecosystem test-install: export OMP_NUM_THREADS = 1
INSTALL = $(BIN)/python -m pip install "pip>=25.1" && $(BIN)/python -m pip install --no-compile
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
UNOPTIMIZED := --locked --release --config rust/unoptimized.toml --workspace
# Set-up steps show their output only if they fail.
quietly = @echo "$(1)"; { $(2); } >.venv/setup.log 2>&1 || { cat .venv/setup.log >&2; exit 1; }

.PHONY: demo test test-rust test-ecosystem test-install test-platforms wheels docs bench lint fmt fuzz dev rust
.NOTPARALLEL:

demo: dev .venv/has-demo
	@$(BIN)/python examples/demo.py $(if $(SRC),"$(SRC)")

test: dev test-rust .venv/has-test
	$(BIN)/python $(PYTEST)

test-rust: dev
	cargo test $(UNOPTIMIZED)

test-ecosystem: dev
	PYTHON="$(PYTHON)" .ci/ecosystem-env "$(ECOSYSTEM)" ecosystem
	PYTHONPATH="$(CURDIR)/python" "$(ECOSYSTEM)/bin/python" $(PYTEST) tests/ecosystem

test-install: rust .venv/has-test
	$(BIN)/python -m pytest tests/install

test-platforms: rust .venv/has-uv
	.ci/test-platform arm
	.ci/test-platform windows

wheels: rust .venv/has-wheels
	rm -rf dist
	.ci/wheels
	FASTREC_WHEEL="$$(ls $(CURDIR)/dist/*-abi3-manylinux*_$$(uname -m).whl)" $(BIN)/python -m pytest tests/install -k wheel

# The site keeps the layout of the repository, so that one link serves in both.
docs: .venv/has-docs
	rm -rf target/manual && mkdir -p target/manual
	cp -r *.md LICENSE docs examples target/manual
	PATH="$(CURDIR)/$(BIN):$$PATH" mkdocs build --strict

# A peer needs older versions of some libraries than the ecosystem tests should meet.
bench: dev
	PYTHON="$(PYTHON)" .ci/ecosystem-env "$(ECOSYSTEM)-bench" bench
	PYTHONPATH="$(CURDIR)/python" "$(ECOSYSTEM)-bench/bin/python" -m pytest benches --results=target/bench.json \
		$(if $(SRC),--images="$(SRC)") $(if $(LARGE),--large-images="$(LARGE)") \
		$(if $(ONLY),-k "$(ONLY)")

lint: dev .venv/has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml fastrec._native
	cargo fmt --all --check
	cargo fmt --check --manifest-path rust/fuzz/Cargo.toml
	cargo clippy $(UNOPTIMIZED) --all-targets -- -D warnings

fmt: rust .venv/has-lint
	$(BIN)/ruff check --fix --select I
	$(BIN)/ruff format
	cargo fmt --all
	cargo fmt --manifest-path rust/fuzz/Cargo.toml

# RUSTC_BOOTSTRAP lets stable Rust use AddressSanitizer. A target's fixtures, if any, are its seeds.
fuzz: rust
	command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
	for target in $(FUZZ_TARGETS); do \
		mkdir -p rust/fuzz/corpus/$$target; \
		RUSTC_BOOTSTRAP=1 cargo fuzz run --sanitizer address --fuzz-dir rust/fuzz $$target rust/fuzz/corpus/$$target \
			$$(ls -d tests/fixtures/$$target 2>/dev/null) -- -max_total_time=$(FUZZ_SECONDS) -timeout=10 || exit; \
	done

dev: rust .venv/has-build
	$(call quietly,Building fastrec (minutes the first time),\
		VIRTUAL_ENV="$(CURDIR)/.venv" env -u CONDA_PREFIX $(BIN)/maturin develop --release)

rust:
	@command -v cargo >/dev/null || { echo "fastrec needs Rust to build: install it from https://rustup.rs" >&2; exit 1; }

$(BIN)/python:
	@$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/has-%: pyproject.toml | $(BIN)/python
	$(call quietly,Installing the $* packages into .venv,$(INSTALL) --group $*)
	@touch $@
