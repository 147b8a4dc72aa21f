description: IPv4 and UDP inside VXLAN on both sides, 253 flows in each direction.
flows: 253
vary: [dst_ip, tunnel_port]
tunnel: vxlan
