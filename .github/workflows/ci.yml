name: Test and release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

# Each new release of clippy has new lints, which `make lint` takes for errors.
env:
  RUSTUP_TOOLCHAIN: 1.95.0

defaults:
  run:
    shell: bash

jobs:
  everything:
    name: Linux
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update --component clippy,rustfmt
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  test:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --upgrade pip
      - run: python -m pip install . --group test
      - run: cargo test --locked --release --config rust/unoptimized.toml --workspace
      - run: python -m pytest --numprocesses auto --dist loadfile

  wheels:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make wheels
      - run: .venv/bin/maturin sdist --out dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14t"
      - name: Run the free-threaded wheel
        run: |
          python -m pip install dist/*-cp314t-*.whl hypothesis pillow pytest
          python -m pytest tests/test_threads.py
      - uses: actions/upload-artifact@v4
        with:
          name: built-on-linux
          path: dist

  windows-wheel:
    if: github.ref_type == 'tag'
    runs-on: windows-2025
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --upgrade pip
      - run: python -m pip install --group build
      - run: python .ci/licences.py
      - run: maturin build --release --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: built-on-windows
          path: dist

  try-wheels:
    needs: [wheels, windows-wheel]
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-24.04-arm, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: python -m pip install --no-index --no-deps --only-binary fastrec --find-links dist fastrec
      - run: python -m pip install hypothesis numpy pillow pytest pyyaml tqdm
      - run: python -m pytest tests/test_platforms.py tests/test_threads.py

  # The name on PyPI is another project's, so the files go to the release alone.
  release:
    needs: [everything, test, try-wheels]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: |
          gh release view "$GITHUB_REF_NAME" || gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md."
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
