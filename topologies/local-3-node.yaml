name: local-3-node
description: A tester and two SUTs in a ring of network namespaces. Needs three cores.
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports:
      west: {virtual: veth, link: a}
      east: {virtual: veth, link: c}
  west-sut:
    role: sut
    ports:
      west: {virtual: veth, link: a}
      east: {virtual: veth, link: b}
  east-sut:
    role: sut
    ports:
      west: {virtual: veth, link: b}
      east: {virtual: veth, link: c}
