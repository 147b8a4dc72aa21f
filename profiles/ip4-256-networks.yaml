description: IPv4 and UDP to 256 networks in random order, as in RFC 2544 section 12.
protocol: ip4
flows: 65536
order: random
west_ip: 198.18.0.0
east_ip: 198.19.0.0
