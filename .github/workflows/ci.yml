name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, .ci/oldest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash ${{ matrix.script }}
        env:
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
