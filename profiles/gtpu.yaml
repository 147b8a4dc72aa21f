description: 253 subscribers, each in a GTP-U tunnel on the west side, and plain IPv4 on the east.
flows: 253
# The ports are for RSS, in whose hash two addresses that step together partly cancel out.
vary: [src_ip, dst_ip, src_port, tunnel_id, tunnel_port]
tunnel: {kind: gtpu, side: west}
