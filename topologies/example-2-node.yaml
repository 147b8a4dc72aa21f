# Two servers and two cables:   tg.west --a-- sut.west
#                               tg.east --b-- sut.east
# Copy this file, change the hosts and addresses, and run `nodrop doctor --topology FILE`.
name: example-2-node
description: To copy and edit. A tester and a SUT, each reached over SSH.
nodes:
  tg:
    role: tester
    driver: builtin
    # driver: trex
    # trex_dir: /opt/trex/v3.08
    ssh: {host: tg.example.net, user: bench}  # or an alias from ~/.ssh/config
    ports:
      west: {pci: 0000:17:00.0, link: a, speed: 25Gbps}
      east: {pci: 0000:17:00.1, link: b, speed: 25Gbps}
  sut:
    role: sut
    ssh: {host: sut.example.net, user: bench}
    memory: 4GB  # in hugepages, on the NIC's NUMA node
    ports:
      west: {pci: 0000:3b:00.0, link: a}
      east: {pci: 0000:3b:00.1, link: b}
      # For a DUT in the kernel, name interfaces instead:
      # west: {interface: ens1f0, link: a}
      # Or have an SR-IOV virtual function made for the run:
      # west: {pci: 0000:3b:00.0, vf: {index: 0}, link: a}
