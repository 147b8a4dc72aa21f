description: IPv4 to 200k host routes, one flow each, in order.
protocol: ip4
flows: 100k
routes: host
west_ip: 10.0.0.0
east_ip: 10.128.0.0
