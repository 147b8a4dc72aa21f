# Three servers in a ring, as tunnels need:   tg --a-- sut1 --b-- sut2 --c-- tg
# Both SUTs run the DUT. Copy this file, change the hosts and addresses, and run
# `nodrop doctor --topology FILE`.
name: example-3-node
description: To copy and edit. A tester and two SUTs in a ring, behind a jump host.
nodes:
  tg:
    role: tester
    ssh: &login {host: tg.example.net, user: bench, jump: gate.example.net}
    ports:
      west: {pci: 0000:17:00.0, link: a, speed: 25Gbps}
      east: {pci: 0000:17:00.1, link: c, speed: 25Gbps}
  sut1:
    role: sut
    ssh: {<<: *login, host: sut1.example.net}
    ports:
      west: {pci: 0000:3b:00.0, link: a}
      east: {pci: 0000:3b:00.1, link: b, speed: 25Gbps}
  sut2:
    role: sut
    ssh: {<<: *login, host: sut2.example.net}
    ports:
      west: {pci: 0000:3b:00.0, link: b}
      east: {pci: 0000:3b:00.1, link: c}
