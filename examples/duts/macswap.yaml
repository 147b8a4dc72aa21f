name: macswap
description: testpmd swapping each frame's MACs, as an example of a DUT that needs no Python.
start: >-
  stdbuf -oL dpdk-testpmd {{ eal }} -- --forward-mode=macswap
  --nb-cores={{ cores }} --rxq={{ cores }} --txq={{ cores }} --rxd=2048 --txd=2048
  --total-num-mbufs={{ 8192 * (cores + 1) }}
  --no-lsc-interrupt --no-mlockall
memory: 512MB
ready:
  log: ^Checking link statuses
