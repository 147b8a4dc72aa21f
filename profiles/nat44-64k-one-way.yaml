description: 64,512 sessions out through a NAT that picks its own ports.
directions: west-east
flows: 1024
vary: src_ip
ports_per_host: 63
west_ip: 10.0.0.0
