# One server, whose two ports are cabled to each other. That measures the tester itself.
# To measure a switch or a router, put it between them and give the two links different names.
# Copy this file, change the addresses, and run `nodrop doctor --topology FILE`.
name: example-loopback
description: To copy and edit. A tester alone, on a cable or a DUT that nodrop does not manage.
nodes:
  tg:
    role: tester
    ssh: {host: tg.example.net, user: bench}  # leave this out for this machine
    cores: 2-3                                # the CPUs of its workers
    ports:                                    # `lspci -D` gives the addresses
      west: {pci: 0000:17:00.0, link: loop}
      east: {pci: 0000:17:00.1, link: loop}
