"""Programs that run on the test bed's hosts, under whatever Python 3.8 or later is there.

They are copied over as a package, so they import only the standard library and each other.
`Host.onhost` starts one by calling its main().
"""
