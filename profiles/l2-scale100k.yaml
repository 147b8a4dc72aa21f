description: 100k MACs, half of them on each side.
flows: 50k
vary: [src_mac, dst_mac, dst_ip]  # RSS does not hash MACs
