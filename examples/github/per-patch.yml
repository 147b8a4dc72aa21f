# Runs the smoke suite, then measures a pull request against its base, on one runner.
# Copy it to .github/workflows/. For a lab, use a self-hosted runner and add --topology.
name: Performance
on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          path: patch
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false

      - name: Set up
        run: |
          make -C base setup
          make -C patch setup

      - name: Smoke
        run: patch/.venv/bin/nodrop suite smoke --out runs/smoke

      - name: Measure
        # In turns, so that a drift of the runner favours neither side.
        run: |
          for side in base patch patch base base patch patch base base patch; do
            "$side/.venv/bin/nodrop" suite trending --include 64bAND1c --quick --out "runs/$side"
          done

      - name: Compare
        run: |
          status=0
          patch/.venv/bin/nodrop compare runs/base runs/patch --tolerance 5% \
            -o runs/comparison.md || status=$?
          cat runs/comparison.md >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs
          path: runs
