"""What the benchmarks of the harness share."""


def verdict(is_met):
    return "met" if is_met else "MISSED"
