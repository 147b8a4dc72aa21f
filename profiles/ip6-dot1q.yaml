description: IPv6 and UDP in a VLAN, 253 flows in each direction.
protocol: ip6
flows: 253
vlan: 100
