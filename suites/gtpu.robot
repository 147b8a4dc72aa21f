*** Settings ***
Documentation    A mobile core's user plane: PDR at a loss ratio of 0.0005%. Sizes are those inside
...              the tunnel. Results also give the share of time that the workers were busy.

Resource         templates.resource

Test Tags        gtpu
Test Template    Find The Rate Of A Mobile Core


*** Test Cases ***                       DUT          PROFILE         SIZE    CORES
64b-1c-ethip4gtpu-gtpubase-ndrpdr        mode=gtpu    gtpu            64      1
650b-1c-ethip4gtpu-gtpubase-ndrpdr       mode=gtpu    gtpu            650     1
650b-1c-ethip4gtpu-gtpuscale1m-ndrpdr    mode=gtpu    gtpu-scale1m    650     1
650b-2c-ethip4gtpu-gtpuscale1m-ndrpdr    mode=gtpu    gtpu-scale1m    650     2
650b-4c-ethip4gtpu-gtpuscale1m-ndrpdr    mode=gtpu    gtpu-scale1m    650     4


*** Keywords ***
Find The Rate Of A Mobile Core
    [Documentation]    Also measures NDR, MRR and latency.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When NDR And PDR Are Found    loss_ratio=0.0005%
    Then PDR Should Be At Least    ${MIN_RATE}
