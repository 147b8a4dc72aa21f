name: local
description: Two processes on this machine, joined by shared memory. Needs no NIC and no root.
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports:
      west: {virtual: memif, link: a}
      east: {virtual: memif, link: b}
  sut:
    role: sut
    ports:
      west: {virtual: memif, link: a}
      east: {virtual: memif, link: b}
