# Runs `make nightly`, and fails on a new regression. Copy it to .github/workflows/.
# The history is kept on a branch, because caches and artifacts expire.
# Hosted runners differ from night to night: for a lab, use a self-hosted one and add --topology.
name: Nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write

concurrency: nightly

env:
  HISTORY: nodrop-history

jobs:
  trend:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      - name: Fetch the history
        run: |
          git worktree add --force --detach nodrop-runs
          cd nodrop-runs
          found=$(git ls-remote --heads origin "$HISTORY")
          if [ -n "$found" ]; then
            git fetch --depth 1 origin "$HISTORY"
            git switch --detach FETCH_HEAD
          else
            git switch --orphan "$HISTORY"
          fi

      - name: Measure
        run: make nightly ARGS="--label build=$GITHUB_SHA"

      - name: Keep the history
        if: ${{ !cancelled() }}
        working-directory: nodrop-runs
        # The runs, and which regressions were reported. The rest is drawn again from those.
        run: |
          git add -- '*/run.json' trend/reported.json
          git -c user.name=nightly -c user.email=nightly@example.invalid \
            commit --message "Add the runs of $GITHUB_SHA"
          git push origin "HEAD:refs/heads/$HISTORY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: dashboard
          path: |
            nodrop-runs/trend
            nodrop-runs/robot
