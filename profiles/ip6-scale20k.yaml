description: IPv6 to 20k host routes.
protocol: ip6
flows: 10k
routes: host
