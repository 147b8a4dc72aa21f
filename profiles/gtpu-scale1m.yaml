description: A mobile core's 1M subscribers, each in a GTP-U tunnel on the west side.
flows: 1M
vary: [src_ip, dst_ip, tunnel_id, tunnel_port]  # RSS hashes the outer header
tunnel: {kind: gtpu, side: west}
west_ip: 10.0.0.0
east_ip: 10.128.0.0
