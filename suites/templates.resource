*** Settings ***
Documentation    What a row of a bundled suite does. DUT options alone, such as mode=ip4, go to the
...              DUT that the execution chose: the forwarder, unless --dut names another.

Library          nodrop.robot


*** Variables ***
# Low enough for any DUT that works at all. Raise it with --variable MIN_RATE:5Mpps.
${MIN_RATE}     1kpps


*** Keywords ***
The Case Is
    [Documentation]    Chooses what the measurements after it use.
    [Arguments]    ${device}    ${profile}    ${size}    ${cores}
    The DUT Is    ${device}    ${cores}
    The Traffic Is    ${profile}    ${size}

Find NDR And PDR
    [Documentation]    Also measures MRR and latency.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When NDR And PDR Are Found
    Then PDR Should Be At Least    ${MIN_RATE}

Measure MRR
    [Documentation]    Ten trials of a second at the maximum load.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When MRR Is Measured
    Then MRR Should Be At Least    ${MIN_RATE}
