description: IPv4 to 2M host routes, in seeded random order.
protocol: ip4
flows: 1M
order: random
routes: host
west_ip: 10.0.0.0
east_ip: 10.128.0.0
