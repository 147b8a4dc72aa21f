description: IPv6 and UDP, 253 flows in each direction.
protocol: ip6
flows: 253
