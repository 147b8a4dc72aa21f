*** Settings ***
Documentation    Other people's data planes, beside the forwarder. A case is skipped where the
...              test bed lacks its DUT's kind of port. They all take those of local-veth.

Resource         templates.resource

Test Template    Find NDR And PDR

Test Tags        duts


*** Test Cases ***                              DUT                      PROFILE          SIZE    CORES
64b-1c-ethip4-l2xcbase-ndrpdr                   forwarder:mode=l2xc      ip4              64      1
64b-1c-ethip4-ip4base-ndrpdr                    forwarder:mode=ip4       ip4              64      1
64b-1c-ethip4-testpmd-io-ndrpdr                 testpmd:mode=io          ip4              64      1
64b-2c-ethip4-testpmd-io-ndrpdr                 testpmd:mode=io          ip4              64      2
64b-1c-ethip4-testpmd-mac-ndrpdr                testpmd:mode=mac         ip4              64      1
64b-1c-ethip4-l3fwd-ip4base-ndrpdr              l3fwd:mode=ip4           ip4              64      1
64b-2c-ethip4-l3fwd-ip4base-ndrpdr              l3fwd:mode=ip4           ip4              64      2
78b-1c-ethip6-l3fwd-ip6base-ndrpdr              l3fwd:mode=ip6           ip6              78      1
64b-1c-ethip4-linux-l2bdbase-ndrpdr             linux:mode=l2bd          ip4              64      1
64b-1c-ethip4-linux-ip4base-ndrpdr              linux:mode=ip4           ip4              64      1
78b-1c-ethip6-linux-ip6base-ndrpdr              linux:mode=ip6           ip6              78      1
64b-1c-ethip4-linux-ip4base-acl50-ndrpdr        linux:mode=ip4,acl=50    ip4              64      1
64b-1c-ethip4-ovs-l2xcbase-ndrpdr               ovs:mode=l2xc            ip4              64      1
64b-1c-ethip4-ovs-l2bdbase-ndrpdr               ovs:mode=l2bd            ip4              64      1
64b-1c-ethip4-vpp-l2xcbase-ndrpdr               vpp:mode=l2xc            ip4              64      1
64b-1c-ethip4-vpp-l2bdbase-ndrpdr               vpp:mode=l2bd            ip4              64      1
64b-1c-ethip4-vpp-ip4base-ndrpdr                vpp:mode=ip4             ip4              64      1
64b-2c-ethip4-vpp-ip4base-ndrpdr                vpp:mode=ip4             ip4              64      2
64b-1c-ethip4-vpp-ip4scale2m-ndrpdr             vpp:mode=ip4             ip4-scale2m      64      1
78b-1c-ethip6-vpp-ip6base-ndrpdr                vpp:mode=ip6             ip6              78      1
