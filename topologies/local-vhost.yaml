name: local-vhost
description: Two processes on this machine, joined by vhost-user. Needs no NIC and no root.
link_timeout: 10s
nodes:
  tester:
    role: tester
    ports:
      west: {virtual: vhost, link: a}
      east: {virtual: vhost, link: b}
  sut:
    role: sut
    ports:
      west: {virtual: vhost, link: a}
      east: {virtual: vhost, link: b}
