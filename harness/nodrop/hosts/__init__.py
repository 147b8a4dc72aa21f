"""Running programs on the test bed's machines."""

from nodrop.config.topology import Node
from nodrop.errors import InputError
from nodrop.hosts.base import Host
from nodrop.hosts.local import LocalHost


def connect(node: Node) -> Host:
    if node.ssh:
        raise InputError("hosts over SSH are not supported yet")
    return LocalHost()
