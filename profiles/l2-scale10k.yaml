description: 10k MACs, half of them on each side.
flows: 5k
vary: [src_mac, dst_mac, dst_ip]  # RSS does not hash MACs
