*** Settings ***
Documentation    Service density: 1-10 chains of 1-10 routers, 24 at most, behind a switch on one
...              core. Our forwarder switches for up to 15, which is all the ports that DPDK has.

Resource         templates.resource

Test Tags        density
Test Template    Measure Density


*** Test Cases ***         CHAINS    FUNCTIONS    SET-UP
1ch-1nf-memif-chain        1         1            link=memif
1ch-2nf-memif-chain        1         2            link=memif
1ch-4nf-memif-chain        1         4            link=memif
1ch-6nf-memif-chain        1         6            link=memif
1ch-8nf-memif-chain        1         8            link=memif
1ch-10nf-memif-chain       1         10           link=memif
2ch-1nf-memif-chain        2         1            link=memif
2ch-2nf-memif-chain        2         2            link=memif
2ch-4nf-memif-chain        2         4            link=memif
2ch-6nf-memif-chain        2         6            link=memif
4ch-1nf-memif-chain        4         1            link=memif
4ch-2nf-memif-chain        4         2            link=memif
6ch-1nf-memif-chain        6         1            link=memif
6ch-2nf-memif-chain        6         2            link=memif
8ch-1nf-memif-chain        8         1            link=memif
10ch-1nf-memif-chain       10        1            link=memif
1ch-2nf-memif-pipeline     1         2            pipeline=yes
1ch-4nf-memif-pipeline     1         4            pipeline=yes
1ch-6nf-memif-pipeline     1         6            pipeline=yes
1ch-8nf-memif-pipeline     1         8            pipeline=yes
1ch-10nf-memif-pipeline    1         10           pipeline=yes
2ch-2nf-memif-pipeline     2         2            pipeline=yes
2ch-4nf-memif-pipeline     2         4            pipeline=yes
2ch-6nf-memif-pipeline     2         6            pipeline=yes
2ch-8nf-memif-pipeline     2         8            pipeline=yes
2ch-10nf-memif-pipeline    2         10           pipeline=yes
4ch-2nf-memif-pipeline     4         2            pipeline=yes
4ch-4nf-memif-pipeline     4         4            pipeline=yes
4ch-6nf-memif-pipeline     4         6            pipeline=yes
6ch-2nf-memif-pipeline     6         2            pipeline=yes
6ch-4nf-memif-pipeline     6         4            pipeline=yes
8ch-2nf-memif-pipeline     8         2            pipeline=yes
10ch-2nf-memif-pipeline    10        2            pipeline=yes
1ch-1nf-vhost-ovs          1         1            switch=ovs
1ch-2nf-vhost-ovs          1         2            switch=ovs
1ch-4nf-vhost-ovs          1         4            switch=ovs
1ch-6nf-vhost-ovs          1         6            switch=ovs
1ch-8nf-vhost-ovs          1         8            switch=ovs
1ch-10nf-vhost-ovs         1         10           switch=ovs
2ch-1nf-vhost-ovs          2         1            switch=ovs
2ch-2nf-vhost-ovs          2         2            switch=ovs
2ch-4nf-vhost-ovs          2         4            switch=ovs
2ch-6nf-vhost-ovs          2         6            switch=ovs
2ch-8nf-vhost-ovs          2         8            switch=ovs
2ch-10nf-vhost-ovs         2         10           switch=ovs
4ch-1nf-vhost-ovs          4         1            switch=ovs
4ch-2nf-vhost-ovs          4         2            switch=ovs
4ch-4nf-vhost-ovs          4         4            switch=ovs
4ch-6nf-vhost-ovs          4         6            switch=ovs
6ch-1nf-vhost-ovs          6         1            switch=ovs
6ch-2nf-vhost-ovs          6         2            switch=ovs
6ch-4nf-vhost-ovs          6         4            switch=ovs
8ch-1nf-vhost-ovs          8         1            switch=ovs
8ch-2nf-vhost-ovs          8         2            switch=ovs
10ch-1nf-vhost-ovs         10        1            switch=ovs
10ch-2nf-vhost-ovs         10        2            switch=ovs


*** Keywords ***
Measure Density
    [Documentation]    `nodrop report` draws the matrix from the runs.
    [Arguments]    ${chains}    ${functions}    ${set_up}
    Given The DUT Is    chain:chains=${chains},functions=${functions},function.mode=ip4,${set_up}
    And The Traffic Is    ip4    imix
    When MRR Is Measured
    Then MRR Should Be At Least    ${MIN_RATE}
