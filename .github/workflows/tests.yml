name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  tests:
    name: The README's commands on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/setup-node@v6
        with:
          node-version-file: package.json
      - name: Install a virtual screen and fonts
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq fonts-wqy-microhei libgl1 libgl1-mesa-dri libglu1-mesa libusb-1.0-0 libxi6 xdotool xvfb
      - run: python bootstrap.py sociolab demo
      - run: python bootstrap.py --dev pytest -n 2
      - name: Lint, check the types and build the manual
        if: runner.os == 'Linux'
        run: |
          .venv/bin/ruff check .
          .venv/bin/ruff format --check .
          .ci/types
          .ci/manual

  newer-pythons:
    name: The analyses on Python ${{ matrix.python }}
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.13", "3.14"]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq fonts-wqy-microhei
      - run: pip install ".[fmri]" hypothesis pytest-xdist
      - run: sociolab demo
      - run: pytest tests/cli/test_first_hour.py tests/protocols/tables tests/analysis/fmri
