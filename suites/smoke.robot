*** Settings ***
Documentation    Whether the test bed and the DUT work at all, with short trials.

Resource         templates.resource

Test Tags        smoke


*** Test Cases ***
The DUT forwards small frames
    Given A Test Bed Is Reserved
    And The Traffic Is    ip4    64
    When NDR And PDR Are Found    quick=True
    Then PDR Should Be At Least    ${MIN_RATE}

The DUT routes a mix of sizes
    Given The DUT Is    mode=ip4
    And The Traffic Is    ip4    imix
    When MRR Is Measured    quick=True
    Then MRR Should Be At Least    ${MIN_RATE}

The DUT carries a light load of large frames
    Given The Traffic Is    ip4    1518
    # In a shorter trial, one stall of a busy tester would leave the case inconclusive.
    When A Load Is Offered    2kpps    quick=True    duration=3s    drain=1s
    Then Loss Should Be At Most    0
    And P50 Latency Should Be Below    1s
