description: TCP connections of one request and its response, from 1024 hosts. Needs TRex.
transactions: tcp
flows: 1024
vary: [src_ip, dst_ip]
