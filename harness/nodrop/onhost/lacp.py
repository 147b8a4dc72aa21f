"""Prints how many of LACP's frames a member of a bond has sent.

`ip link xstats` would tell, but that of iproute2 6.1 crashes on a bond.
"""

import socket
import struct
import sys

# The kernel's names, from rtnetlink.h, if_link.h and if_bonding.h.
_RTM_GETSTATS = 94
_NLM_F_REQUEST = 1
_IFLA_STATS_LINK_XSTATS_SLAVE = 3
_LINK_XSTATS_TYPE_BOND = 2
_BOND_XSTATS_3AD = 1
_BOND_3AD_STAT_LACPDU_TX = 1
_TYPE_BITS = 0x3FFF
_HEADERS = struct.Struct("=IHHII4xII")  # nlmsghdr and if_stats_msg


def _attribute(attributes: bytes, wanted: int) -> bytes:
    while attributes:
        length, kind = struct.unpack_from("=HH", attributes)
        if kind & _TYPE_BITS == wanted:
            return attributes[4:length]
        attributes = attributes[max(4, (length + 3) & ~3) :]
    sys.exit("the kernel has no counts of LACP for this interface")


def main() -> None:
    index, group = socket.if_nametoindex(sys.argv[1]), 1 << _IFLA_STATS_LINK_XSTATS_SLAVE - 1
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(_HEADERS.pack(_HEADERS.size, _RTM_GETSTATS, _NLM_F_REQUEST, 1, 0, index, group))
        nested = kernel.recv(2**16)[_HEADERS.size :]
    for kind in (_IFLA_STATS_LINK_XSTATS_SLAVE, _LINK_XSTATS_TYPE_BOND, _BOND_XSTATS_3AD):
        nested = _attribute(nested, kind)
    print(struct.unpack("=Q", _attribute(nested, _BOND_3AD_STAT_LACPDU_TX))[0])
