*** Settings ***
Documentation    The forwarding rate at the maximum load, whatever is lost.

Resource         templates.resource

Test Tags        mrr
Test Template    Measure MRR


*** Test Cases ***                   DUT           PROFILE               SIZE    CORES
64b-1c-ethip4-l2xcbase-mrr           mode=l2xc     ip4                   64      1
64b-2c-ethip4-l2xcbase-mrr           mode=l2xc     ip4                   64      2
64b-4c-ethip4-l2xcbase-mrr           mode=l2xc     ip4                   64      4
imix-1c-ethip4-l2xcbase-mrr          mode=l2xc     ip4                   imix    1
1518b-1c-ethip4-l2xcbase-mrr         mode=l2xc     ip4                   1518    1
9000b-1c-ethip4-l2xcbase-mrr         mode=l2xc     ip4                   9000    1
64b-1c-dot1qip4-l2xcbase-mrr         mode=l2xc     ip4-dot1q             64      1
64b-1c-ethip4-ip4base-mrr            mode=ip4      ip4                   64      1
64b-2c-ethip4-ip4base-mrr            mode=ip4      ip4                   64      2
64b-4c-ethip4-ip4base-mrr            mode=ip4      ip4                   64      4
imix-1c-ethip4-ip4base-mrr           mode=ip4      ip4                   imix    1
1518b-1c-ethip4-ip4base-mrr          mode=ip4      ip4                   1518    1
9000b-1c-ethip4-ip4base-mrr          mode=ip4      ip4                   9000    1
64b-1c-dot1qip4-ip4base-mrr          mode=ip4      ip4-dot1q             64      1
64b-1c-ethip4-ip4scale20k-mrr        mode=ip4      ip4-scale20k          64      1
64b-1c-ethip4-ip4scale200k-mrr       mode=ip4      ip4-scale200k         64      1
64b-1c-ethip4-ip4scale2m-mrr         mode=ip4      ip4-scale2m           64      1
64b-2c-ethip4-ip4scale2m-mrr         mode=ip4      ip4-scale2m           64      2
64b-4c-ethip4-ip4scale2m-mrr         mode=ip4      ip4-scale2m           64      4
64b-1c-ethip4-ip4scale2m-rnd-mrr     mode=ip4      ip4-scale2m-random    64      1
64b-2c-ethip4-ip4scale2m-rnd-mrr     mode=ip4      ip4-scale2m-random    64      2
64b-4c-ethip4-ip4scale2m-rnd-mrr     mode=ip4      ip4-scale2m-random    64      4
imix-1c-ethip4-ip4scale2m-rnd-mrr    mode=ip4      ip4-scale2m-random    imix    1
