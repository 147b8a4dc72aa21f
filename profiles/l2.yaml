description: 254 MACs on each side, for a learning bridge.
flows: 254
vary: [src_mac, dst_mac, dst_ip]  # RSS does not hash MACs
