*** Settings ***
Documentation    RFC 2544 with its seven frame sizes and IMIX, a case each, so that test beds can
...              share them. A reset is measured with the smallest frames only (section 26.6).

Resource         templates.resource

Test Tags        rfc2544
Test Template    Run RFC 2544


*** Variables ***
${TESTS}    throughput,latency,loss,back-to-back,recovery


*** Test Cases ***          SIZE    TESTS
64b-1c-ethip4-rfc2544       64      ${TESTS},reset
128b-1c-ethip4-rfc2544      128     ${TESTS}
256b-1c-ethip4-rfc2544      256     ${TESTS}
512b-1c-ethip4-rfc2544      512     ${TESTS}
1024b-1c-ethip4-rfc2544     1024    ${TESTS}
1280b-1c-ethip4-rfc2544     1280    ${TESTS}
1518b-1c-ethip4-rfc2544     1518    ${TESTS}
imix-1c-ethip4-rfc2544      imix    ${TESTS}


*** Keywords ***
Run RFC 2544
    [Documentation]    With the execution's DUT, as it is.
    [Arguments]    ${size}    ${tests}
    Given The Traffic Is    ip4    ${size}
    When The RFC 2544 Tests Are Run    tests=${tests}
    Then Throughput Should Be At Least    ${MIN_RATE}
