description: 4,128,768 sessions through a NAT, from 65,536 hosts with 63 ports each.
flows: 65536
vary: src_ip
ports_per_host: 63
west_ip: 10.0.0.0
outside_ip: 198.18.0.0
