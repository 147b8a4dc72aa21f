description: UDP connections of one request and its response, from 1024 hosts. Needs TRex.
transactions: udp
flows: 1024
vary: [src_ip, dst_ip]
