description: IPv4 with 100k pairs of addresses in each direction, for an ACL.
flows: 100k
vary: [src_ip, dst_ip]
west_ip: 10.0.0.0
east_ip: 10.128.0.0
