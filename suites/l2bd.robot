*** Settings ***
Documentation    A learning bridge, with up to 1M MACs and with VLAN tags.

Resource         templates.resource

Test Tags        l2bd
Test Template    Find NDR And PDR


*** Test Cases ***                    DUT          PROFILE         SIZE    CORES
64b-1c-ethip4-l2bdbase-ndrpdr         mode=l2bd    l2              64      1
64b-2c-ethip4-l2bdbase-ndrpdr         mode=l2bd    l2              64      2
imix-1c-ethip4-l2bdbase-ndrpdr        mode=l2bd    l2              imix    1
1518b-1c-ethip4-l2bdbase-ndrpdr       mode=l2bd    l2              1518    1
64b-1c-dot1qip4-l2bdbase-ndrpdr       mode=l2bd    l2-dot1q        64      1
64b-1c-dot1adip4-l2bdbase-ndrpdr      mode=l2bd    l2-dot1ad       64      1
64b-1c-ethip4-l2bdscale10k-ndrpdr     mode=l2bd    l2-scale10k     64      1
64b-1c-ethip4-l2bdscale100k-ndrpdr    mode=l2bd    l2-scale100k    64      1
64b-1c-ethip4-l2bdscale1m-ndrpdr      mode=l2bd    l2-scale1m      64      1
64b-2c-ethip4-l2bdscale1m-ndrpdr      mode=l2bd    l2-scale1m      64      2
