description: IPv4 and UDP, 253 flows in each direction.
protocol: ip4
flows: 253
