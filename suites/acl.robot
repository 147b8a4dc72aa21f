*** Settings ***
Documentation    Routing behind 1, 10 or 50 rules that do not match, and one that permits.

Resource         templates.resource

Test Tags        acl
Test Template    Find NDR And PDR


*** Test Cases ***                              DUT                PROFILE          SIZE    CORES
64b-1c-ethip4-ip4base-acl1-100flows-ndrpdr      mode=ip4,acl=1     ip4-flows100     64      1
64b-1c-ethip4-ip4base-acl1-10kflows-ndrpdr      mode=ip4,acl=1     ip4-flows10k     64      1
64b-1c-ethip4-ip4base-acl1-100kflows-ndrpdr     mode=ip4,acl=1     ip4-flows100k    64      1
64b-1c-ethip4-ip4base-acl10-100flows-ndrpdr     mode=ip4,acl=10    ip4-flows100     64      1
64b-1c-ethip4-ip4base-acl10-10kflows-ndrpdr     mode=ip4,acl=10    ip4-flows10k     64      1
64b-1c-ethip4-ip4base-acl10-100kflows-ndrpdr    mode=ip4,acl=10    ip4-flows100k    64      1
64b-1c-ethip4-ip4base-acl50-100flows-ndrpdr     mode=ip4,acl=50    ip4-flows100     64      1
64b-1c-ethip4-ip4base-acl50-10kflows-ndrpdr     mode=ip4,acl=50    ip4-flows10k     64      1
64b-1c-ethip4-ip4base-acl50-100kflows-ndrpdr    mode=ip4,acl=50    ip4-flows100k    64      1
78b-1c-ethip6-ip6base-acl50-253flows-ndrpdr     mode=ip6,acl=50    ip6              78      1
