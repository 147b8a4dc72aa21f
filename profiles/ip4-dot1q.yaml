description: IPv4 and UDP in a VLAN, 253 flows in each direction.
protocol: ip4
flows: 253
vlan: 100
