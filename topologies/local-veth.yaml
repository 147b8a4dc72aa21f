name: local-veth
description: Two network namespaces on this machine, joined by veth pairs. Needs no NIC.
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports:
      west: {virtual: veth, link: a}
      east: {virtual: veth, link: b}
  sut:
    role: sut
    ports:
      west: {virtual: veth, link: a}
      east: {virtual: veth, link: b}
