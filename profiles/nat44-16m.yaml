description: 16,515,072 sessions through a NAT, from 262,144 hosts with 63 ports each.
flows: 262144
vary: src_ip
ports_per_host: 63
west_ip: 10.0.0.0
outside_ip: 198.18.0.0
