description: 254 MACs on each side, with a VLAN tag.
flows: 254
vary: [src_mac, dst_mac]
vlan: 10
