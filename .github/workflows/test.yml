name: test
on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: pip install ".[train,postgresql,dev]"
      - if: runner.os == 'Linux'
        run: ruff check . && ruff format --check . && mypy && lint-imports
      - run: pytest
