description: 253 subscribers, each in a GTP-U tunnel on the west side, and plain IPv4 on the east.
flows: 253
vary: [src_ip, dst_ip, tunnel_id]
tunnel: {kind: gtpu, side: west}
