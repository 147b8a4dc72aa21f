description: 254 MACs on each side, with a VLAN tag.
flows: 254
vary: [src_mac, dst_mac, dst_ip]  # RSS does not hash MACs
vlan: 10
