description: 254 MACs on each side, with two VLAN tags.
flows: 254
vary: [src_mac, dst_mac, dst_ip]  # RSS does not hash MACs
outer_vlan: 100
vlan: 10
