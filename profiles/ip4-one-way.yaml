description: IPv4 and UDP, 253 flows, from west to east only.
protocol: ip4
flows: 253
directions: west-east
