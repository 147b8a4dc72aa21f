description: 254 MACs on each side, for a learning bridge.
flows: 254
vary: [src_mac, dst_mac]
