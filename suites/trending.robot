*** Settings ***
Documentation    What `make nightly` measures: a few cases, by MRR, which is quick and steady.

Resource         templates.resource

Test Tags        trending
Test Template    Measure MRR


*** Test Cases ***                  DUT           PROFILE               SIZE    CORES
64b-1c-ethip4-l2xcbase-mrr          mode=l2xc     ip4                   64      1
1518b-1c-ethip4-l2xcbase-mrr        mode=l2xc     ip4                   1518    1
64b-1c-ethip4-ip4base-mrr           mode=ip4      ip4                   64      1
64b-2c-ethip4-ip4base-mrr           mode=ip4      ip4                   64      2
imix-1c-ethip4-ip4base-mrr          mode=ip4      ip4                   imix    1
64b-1c-ethip4-ip4scale2m-rnd-mrr    mode=ip4      ip4-scale2m-random    64      1
