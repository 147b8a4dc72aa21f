# Gates a pull request against its base, on one runner. Copy it to .github/workflows/ of your data
# plane, and change the build and the two DUTs: these are for a DPDK tree. Set the repository
# variable NODROP_REPOSITORY. For a program of your own, the DUTs are `command:file=...`, as in the
# tutorial. For a lab, use a self-hosted runner and add --topology.
name: Performance
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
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
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.NODROP_REPOSITORY }}
          path: nodrop
          persist-credentials: false

      - name: Build
        run: |
          make -C nodrop setup
          sudo apt-get install -y python3-pyelftools
          for side in base patch; do
            meson setup "$side/build" "$side" -Denable_drivers=net/memif
            ninja -C "$side/build" app/dpdk-testpmd
          done

      - name: Gate
        # Any status but 0 fails the job, so an undecided gate (4) does not merge either.
        run: |
          nodrop/.venv/bin/nodrop gate --tolerance 3% --time-limit 5min --out runs -o gate.md \
            --baseline "testpmd:name=base,program=$PWD/base/build/app/dpdk-testpmd" \
            --candidate "testpmd:name=patch,program=$PWD/patch/build/app/dpdk-testpmd"

      - name: Summary
        if: always() && hashFiles('gate.md') != ''
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: runs
          path: runs
