*** Settings ***
Documentation    Two Linux bridges joined by VXLAN, on a 3-node topology such as local-3-node; and
...              frames that are in a tunnel already, through a router.

Resource         templates.resource

Test Tags        tunnels
Test Template    Find NDR And PDR


*** Test Cases ***                             DUT                PROFILE    SIZE    CORES
64b-1c-ethip4-linux-l2bdbase-vxlan-ndrpdr      linux:vxlan=yes    ip4        64      1
imix-1c-ethip4-linux-l2bdbase-vxlan-ndrpdr     linux:vxlan=yes    ip4        imix    1
1518b-1c-ethip4-linux-l2bdbase-vxlan-ndrpdr    linux:vxlan=yes    ip4        1518    1
64b-1c-ethip4vxlan-ip4base-ndrpdr              mode=ip4           vxlan      64      1
imix-1c-ethip4vxlan-ip4base-ndrpdr             mode=ip4           vxlan      imix    1
64b-1c-ethip4geneve-ip4base-ndrpdr             mode=ip4           geneve     64      1
imix-1c-ethip4geneve-ip4base-ndrpdr            mode=ip4           geneve     imix    1
