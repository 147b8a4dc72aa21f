*** Settings ***
Documentation    IPv6 routing, with up to 2M host routes.

Resource         templates.resource

Test Tags        ip6
Test Template    Find NDR And PDR


*** Test Cases ***                     DUT         PROFILE               SIZE    CORES
78b-1c-ethip6-ip6base-ndrpdr           mode=ip6    ip6                   78      1
78b-2c-ethip6-ip6base-ndrpdr           mode=ip6    ip6                   78      2
imix-1c-ethip6-ip6base-ndrpdr          mode=ip6    ip6                   imix    1
1518b-1c-ethip6-ip6base-ndrpdr         mode=ip6    ip6                   1518    1
9000b-1c-ethip6-ip6base-ndrpdr         mode=ip6    ip6                   9000    1
78b-1c-dot1qip6-ip6base-ndrpdr         mode=ip6    ip6-dot1q             78      1
78b-1c-ethip6-ip6scale20k-ndrpdr       mode=ip6    ip6-scale20k          78      1
78b-1c-ethip6-ip6scale200k-ndrpdr      mode=ip6    ip6-scale200k         78      1
78b-1c-ethip6-ip6scale2m-ndrpdr        mode=ip6    ip6-scale2m           78      1
78b-1c-ethip6-ip6scale2m-rnd-ndrpdr    mode=ip6    ip6-scale2m-random    78      1
78b-2c-ethip6-ip6scale2m-rnd-ndrpdr    mode=ip6    ip6-scale2m-random    78      2
