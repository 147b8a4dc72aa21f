description: 1M MACs, half of them on each side.
flows: 500k
vary: [src_mac, dst_mac]
