description: IPv6 to 2M host routes, in seeded random order.
protocol: ip6
flows: 1M
order: random
routes: host
