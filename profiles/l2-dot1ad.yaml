description: 254 MACs on each side, with two VLAN tags.
flows: 254
vary: [src_mac, dst_mac]
outer_vlan: 100
vlan: 10
