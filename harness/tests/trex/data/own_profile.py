"""A profile as TRex users write them: one stream with a field that varies, and one for latency."""

from trex_stl_lib import api as trex


class Profile:
    def get_streams(self, direction=0, size=128, **_):
        source, destination = ("48.0.0.1", "16.0.0.1") if direction else ("16.0.0.1", "48.0.0.1")
        headers = trex.Ether() / trex.IP(src=source, dst=destination) / trex.UDP(chksum=0)
        frame = headers / ("x" * (size - 4 - len(headers)))
        ports = trex.STLVM()
        ports.var("port", min_value=1000, max_value=1999, size=2, op="inc")
        ports.write("port", pkt_offset="UDP.sport")
        return [
            trex.STLStream(packet=trex.STLPktBuilder(frame, vm=ports), mode=trex.STLTXCont()),
            trex.STLStream(
                packet=trex.STLPktBuilder(frame),
                mode=trex.STLTXCont(pps=9000),
                flow_stats=trex.STLFlowLatencyStats(pg_id=7),
            ),
        ]


def register():
    return Profile()
