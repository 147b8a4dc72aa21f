description: IPv6 to 200k host routes.
protocol: ip6
flows: 100k
routes: host
