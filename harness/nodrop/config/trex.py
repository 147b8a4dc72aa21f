"""The `trex:` entries of a tester's node."""

from nodrop.config.model import Model


class TrexOptions(Model):
    pass
