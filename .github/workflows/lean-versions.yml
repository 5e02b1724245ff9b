name: Lean versions

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  doctor:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        lean: [v4.28.0, v4.33.0, stable]
        backend: [worker, portable]
        include:
          # These are too old for the worker.
          - { lean: v4.7.0, backend: portable }
          - { lean: v4.9.0, backend: portable }
          - { lean: v4.15.0, backend: portable }
          - { lean: v4.27.0, backend: portable }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install .
      - name: Install elan
        run: |
          curl --fail --silent --show-error --location https://elan.lean-lang.org/elan-init.sh \
            | sh -s -- -y --default-toolchain none
          echo "$HOME/.elan/bin" >> "$GITHUB_PATH"
      - name: Make an empty project
        run: |
          mkdir "$RUNNER_TEMP/project" && cd "$RUNNER_TEMP/project"
          echo "leanprover/lean4:${{ matrix.lean }}" > lean-toolchain
          printf 'import Lake\nopen Lake DSL\npackage empty\n' > lakefile.lean
          lake --version
      - run: >-
          proofgauge doctor --project "$RUNNER_TEMP/project"
          --backend ${{ matrix.backend }}
