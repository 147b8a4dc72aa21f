"""Counts transactions from what TRex's stateful mode counts at each end of its connections."""

from __future__ import annotations

from collections.abc import Mapping


def tally(client: Mapping[str, int], server: Mapping[str, int]) -> dict[str, int]:
    """A trial is all UDP or all TCP, so the other protocol's counters are 0."""
    # TCP's client closes first, and then lingers: the server knows sooner that all went well.
    tcp_done = server["tcps_closed"] - server["tcps_drops"] - server["tcps_conndrops"]
    return {
        "opened": client["udps_connects"] + client["tcps_connattempt"],
        "done": client["udps_closed"] - client["udps_keepdrops"] + tcp_done,
        # A timeout on data is in both counters. One on a SYN or a FIN is only in the first.
        "repeated": sum(
            max(end["tcps_rexmttimeo"] + end["tcps_rexmttimeo_syn"], end["tcps_sndrexmitpack"])
            for end in (client, server)
        ),
        "no_room": server["err_s_nf_throttled"]
        + sum(
            end[key]
            for end in (client, server)
            for key in ("err_flow_overflow", "err_no_memory", "tcps_nombuf", "udps_nombuf")
        ),
    }
