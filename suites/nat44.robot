*** Settings ***
Documentation    A deterministic NAT, whose sessions are opened and counted before any trial.

Resource         templates.resource

Test Tags        nat44
Test Template    Find NDR And PDR


*** Test Cases ***                                      DUT           PROFILE       SIZE    CORES
64b-1c-ethip4-nat44det-h1024-p63-s64512-ndrpdr          mode=nat44    nat44-64k     64      1
64b-1c-ethip4-nat44det-h4096-p63-s258048-ndrpdr         mode=nat44    nat44-258k    64      1
64b-1c-ethip4-nat44det-h16384-p63-s1032192-ndrpdr       mode=nat44    nat44-1m      64      1
64b-1c-ethip4-nat44det-h65536-p63-s4128768-ndrpdr       mode=nat44    nat44-4m      64      1
64b-1c-ethip4-nat44det-h262144-p63-s16515072-ndrpdr     mode=nat44    nat44-16m     64      1
64b-2c-ethip4-nat44det-h262144-p63-s16515072-ndrpdr     mode=nat44    nat44-16m     64      2
imix-1c-ethip4-nat44det-h262144-p63-s16515072-ndrpdr    mode=nat44    nat44-16m     imix    1
