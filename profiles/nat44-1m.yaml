description: 1,032,192 sessions through a NAT, from 16,384 hosts with 63 ports each.
flows: 16384
vary: src_ip
ports_per_host: 63
west_ip: 10.0.0.0
outside_ip: 198.18.0.0
