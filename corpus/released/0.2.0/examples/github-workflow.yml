# Copy this to .github/workflows/passproof.yml, and name your pass in PASS. docs/ci.md explains it.
name: passproof

on: [push, pull_request]

permissions:
  contents: read

env:
  PASS: py:my_passes:optimize
  # The git URL and the revision of your copy of passproof, as in git+https://HOST/passproof.git@REVISION.
  SOURCE: ${{ vars.PASSPROOF_SOURCE }}
  PYTHONPATH: .

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the libraries
        run: >
          sudo apt-get update && sudo apt-get install -y graphviz cmake ninja-build g++ pkg-config libz3-dev
          libprotobuf-dev protobuf-compiler libcli11-dev libfmt-dev nlohmann-json3-dev libeigen3-dev
          libmimalloc-dev libgmp-dev libmpfr-dev libmpfi-dev libzip-dev
      - uses: actions/cache@v4
        id: wheel
        with:
          path: wheels
          key: passproof-ubuntu-24.04-${{ env.SOURCE }}
      - name: Build passproof
        if: steps.wheel.outputs.cache-hit != 'true'
        run: pip wheel --no-deps --wheel-dir wheels "$SOURCE"
      - name: Install passproof, and onnxruntime for a second opinion
        run: pip install wheels/*.whl onnxruntime
      - name: Check the pass
        run: >
          passproof check --pass "$PASS" --cases 5000 --seed 1 --jobs 2 --keep-going
          --html findings/report.html --junit findings/junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: passproof
          path: findings
