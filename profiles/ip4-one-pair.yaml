description: IPv4 and UDP between one pair of addresses, as in RFC 2544 section 12.
protocol: ip4
flows: 1
