*** Settings ***
Documentation    North-south against east-west: testpmd functions side by side, or in series.
...              One-way MRR at six frame sizes, meant for a topology with one port.

Resource         templates.resource

Test Tags        directions
Test Template    Measure Chains


*** Variables ***
# Such as switch=ovs,guest=yes.
${SET_UP}       link=vhost


*** Test Cases ***         CHAINS    FUNCTIONS
north-south-1-functions    1         1
north-south-2-functions    2         1
north-south-3-functions    3         1
north-south-4-functions    4         1
north-south-5-functions    5         1
north-south-6-functions    6         1
north-south-7-functions    7         1
north-south-8-functions    8         1
east-west-2-functions      1         2
east-west-3-functions      1         3
east-west-4-functions      1         4
east-west-5-functions      1         5
east-west-6-functions      1         6
east-west-7-functions      1         7
east-west-8-functions      1         8


*** Keywords ***
Measure Chains
    [Documentation]    Each function rewrites the MACs.
    [Arguments]    ${chains}    ${functions}
    VAR    ${shape}    chains=${chains},functions=${functions}
    Given The DUT Is    chain:${shape},function=testpmd,function.mode=mac,${SET_UP}
    And The Traffic Is    ip4-one-way    64,128,256,512,1024,1518
    When MRR Is Measured
    Then MRR Should Be At Least    ${MIN_RATE}
