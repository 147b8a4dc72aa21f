description: TCP connections of five requests, each with its response, from 1024 hosts. Needs TRex.
transactions: tcp
exchanges: 5
flows: 1024
vary: [src_ip, dst_ip]
