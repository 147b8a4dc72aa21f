*** Settings ***
Documentation    The load that loses one frame in ten million, by PLRsearch.

Resource         templates.resource

Test Tags        soak
Test Template    Soak


*** Test Cases ***                   DUT           PROFILE               SIZE    CORES
64b-1c-ethip4-l2xcbase-soak          mode=l2xc     ip4                   64      1
64b-1c-ethip4-ip4base-soak           mode=ip4      ip4                   64      1
imix-1c-ethip4-ip4base-soak          mode=ip4      ip4                   imix    1
64b-1c-ethip4-ip4scale2m-rnd-soak    mode=ip4      ip4-scale2m-random    64      1


*** Keywords ***
Soak
    [Documentation]    Half an hour of trials.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When The DUT Is Soaked
    Then The Soak Rate Should Be At Least    ${MIN_RATE}
