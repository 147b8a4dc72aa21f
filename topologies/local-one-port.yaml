name: local-one-port
description: One shared-memory link for both directions, to the switch of a service chain.
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports:
      only: {virtual: memif, link: a}
  sut:
    role: sut
    ports:
      only: {virtual: memif, link: a}
