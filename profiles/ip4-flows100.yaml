description: IPv4 with 100 pairs of addresses in each direction, for an ACL.
flows: 100
# The port is for RSS, in whose hash two addresses that step together partly cancel out.
vary: [src_ip, dst_ip, src_port]
west_ip: 10.0.0.0
east_ip: 10.128.0.0
