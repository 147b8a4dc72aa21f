*** Settings ***
Documentation    Connections through a NAT, counted in transactions: one request and its response
...              (cps), or five (tput). A case is skipped unless the tester is TRex, and the SUT's
...              ports are kernel interfaces or veth.

Resource         templates.resource

Test Template    Find NDR And PDR

Test Tags        stateful


*** Test Cases ***                                      DUT              PROFILE     SIZE    CORES
64b-1c-ethip4udp-cps-linux-ip4base-nat44-ndrpdr         linux:nat=yes    udp-cps     64      1
64b-2c-ethip4udp-cps-linux-ip4base-nat44-ndrpdr         linux:nat=yes    udp-cps     64      2
128b-1c-ethip4tcp-cps-linux-ip4base-nat44-ndrpdr        linux:nat=yes    tcp-cps     128     1
128b-2c-ethip4tcp-cps-linux-ip4base-nat44-ndrpdr        linux:nat=yes    tcp-cps     128     2
64b-1c-ethip4udp-tput-linux-ip4base-nat44-ndrpdr        linux:nat=yes    udp-tput    64      1
1518b-1c-ethip4udp-tput-linux-ip4base-nat44-ndrpdr      linux:nat=yes    udp-tput    1518    1
1518b-1c-ethip4tcp-tput-linux-ip4base-nat44-ndrpdr      linux:nat=yes    tcp-tput    1518    1
1518b-2c-ethip4tcp-tput-linux-ip4base-nat44-ndrpdr      linux:nat=yes    tcp-tput    1518    2
