*** Settings ***
Documentation    How long the DUT stops forwarding the NDR load while its configuration grows.

Resource         templates.resource

Test Tags        reconf
Test Template    Reconfigure


*** Variables ***
${MAX_BLOCKED}      1s


*** Test Cases ***                   DUT          PROFILE          SIZE    CORES
64b-1c-ethip4-ip4base-reconf         mode=ip4     ip4              64      1
imix-1c-ethip4-ip4base-reconf        mode=ip4     ip4              imix    1
64b-1c-ethip4-ip4scale200k-reconf    mode=ip4     ip4-scale200k    64      1
64b-1c-ethip4-ip4scale2m-reconf      mode=ip4     ip4-scale2m      64      1


*** Keywords ***
Reconfigure
    [Documentation]    The blocked time is frames lost / load.
    [Arguments]    @{case}
    Given The Case Is    @{case}
    When The DUT Is Reconfigured Under Load
    Then Blocked Time Should Be Below    ${MAX_BLOCKED}
