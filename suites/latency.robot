*** Settings ***
Documentation    One-way latency at 0, 10, 50 and 90% of PDR.

Resource         templates.resource

Test Tags        latency
Test Template    Measure Latency


*** Variables ***
# Only a DUT that has stalled is this slow. Lower it with --variable MAX_LATENCY:50us.
${MAX_LATENCY}      1s


*** Test Cases ***                      DUT           PROFILE               SIZE    CORES
64b-1c-ethip4-l2xcbase-latency          mode=l2xc     ip4                   64      1
imix-1c-ethip4-l2xcbase-latency         mode=l2xc     ip4                   imix    1
1518b-1c-ethip4-l2xcbase-latency        mode=l2xc     ip4                   1518    1
64b-1c-ethip4-ip4base-latency           mode=ip4      ip4                   64      1
64b-2c-ethip4-ip4base-latency           mode=ip4      ip4                   64      2
imix-1c-ethip4-ip4base-latency          mode=ip4      ip4                   imix    1
1518b-1c-ethip4-ip4base-latency         mode=ip4      ip4                   1518    1
64b-1c-ethip4-ip4scale2m-rnd-latency    mode=ip4      ip4-scale2m-random    64      1


*** Keywords ***
Measure Latency
    [Documentation]    Finds PDR first.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When Latency Is Measured
    Then PDR Should Be At Least    ${MIN_RATE}
    And P99 Latency Should Be Below    ${MAX_LATENCY}
