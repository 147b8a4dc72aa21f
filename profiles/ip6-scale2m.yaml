description: IPv6 to 2M host routes.
protocol: ip6
flows: 1M
routes: host
