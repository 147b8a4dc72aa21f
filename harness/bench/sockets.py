"""goodput, request-response and http beside the same programs run by hand, in turns.

Both go through one Linux router, on the same veths and CPUs, in a network namespace that this
script makes for itself. It needs root. By hand, a figure is read from what the program prints.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from _common import verdict

import nodrop
from nodrop_results.summary import t_margin

TARGET = 0.03
CLIENT_CPU, SERVER_CPU = 1, 0
TOPOLOGY = f"""
nodes:
  tester:
    role: tester
    cores: [{CLIENT_CPU}, {SERVER_CPU}]
    ports: {{west: {{interface: t0, link: a}}, east: {{interface: t1, link: b}}}}
"""
ROUTER = "external:west_ip=198.18.0.1,east_ip=198.19.0.1"
SET_UP = """
mount -t sysfs sysfs /sys && mount -t tmpfs none /run
ip netns add router && ip netns add 0 && ip netns add 1
ip netns exec router sysctl -qw net.ipv4.ip_forward=1
for n in 0 1; do
    ip link add t$n up type veth peer name d$n netns router
    ip -n router address add 198.$((18 + n)).0.1/16 dev d$n && ip -n router link set d$n up
done
mkdir objects && head -c 1000 /dev/urandom > objects/1000
openssl req -x509 -nodes -subj /CN=x -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout key.pem -out certificate.pem 2> /dev/null
"""
NGINX = """
daemon off; user root; pid nginx.pid; events { worker_connections 1024; }
http {
    access_log off; sendfile on; keepalive_requests 1000000000; open_file_cache max=100;
    server {
        listen 80 backlog=4096; listen 443 ssl backlog=4096; root objects;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem; ssl_session_tickets off;
        ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
    }
}
"""
BY_HAND = f"""
for end in 0:{1 << CLIENT_CPU} 1:{1 << SERVER_CPU}; do
    n=${{end%:*}}
    ip link set t$n netns $n
    ip netns exec $n sh -ec "
        ip address add 198.$((18 + n)).0.2/16 dev t$n; ip link set t$n up
        ip route add default via 198.$((18 + n)).0.1
        ethtool -K t$n tx off gro on > /dev/null 2>&1
        echo ${{end#*:}} | tee /sys/class/net/t$n/queues/rx-*/rps_cpus > /dev/null
        sysctl -qw net.ipv4.tcp_max_tw_buckets=0 'net.ipv4.ip_local_port_range=1024 65535'"
done
client="ip netns exec 0 taskset -c {CLIENT_CPU}" server="ip netns exec 1 taskset -c {SERVER_CPU}"
to=198.19.0.2 started=
trap 'kill $started; exit 1' INT TERM
# Linux shares a core out among sessions, so each program gets one, as in a terminal of its own.
behind() {{ setsid "$@" > /dev/null 2>&1 & started="$! $started"; sleep 0.3; }}
eval "$1"
kill $started; wait
for n in 0 1; do ip -n $n link set t$n netns $$; ip link set t$n up; done
"""
IPERF = "behind $server iperf3 -s; $client iperf3 -c $to -t $time -f k"
PING_PONG = "$client sockperf ping-pong --tcp -i $to --full-rtt -m 64 -t $time"
WRK = """behind $server nginx -p $PWD -e stderr -c nginx.conf
$client wrk -t 1 -c 64 -d $time {0}://$to/1000
$client wrk -t 1 -c 64 -d $time -H 'Connection: close' {0}://$to/1000"""


def read_iperf(text):
    return {"goodput": 1e3 * float(re.findall(r"([\d.]+) Kbits/sec.*receiver", text)[-1])}


def read_sockperf(text):
    figures = {}
    for test, part in zip(("idle", "loaded"), text.split("[Valid Duration]")[1:], strict=True):
        time_s, messages = re.search(r"RunTime=([\d.]+).*ReceivedMessages=(\d+)", part).groups()
        figures[f"round-trips, {test}"] = int(messages) / float(time_s)
        for key in (50, 99):
            figures[f"p{key}, {test}"] = float(re.search(rf"{key}\.000 = +(\S+)", part)[1])
    return figures


def read_wrk(text):
    rates = map(float, re.findall(r"Requests/sec: +(\S+)", text))
    return dict(zip(("requests, 1kB", "connections, 1kB"), rates, strict=True))


CASES = {
    "tcp": ("goodput", {}, IPERF, read_iperf),
    "udp": ("goodput", {"protocol": "udp"}, f"{IPERF} -u -b 0 -l 1472", read_iperf),
    "sockperf": (
        "request-response",
        {},
        f"""behind $server sockperf server --tcp; {PING_PONG}
        behind $server iperf3 -s; behind $client iperf3 -c $to -t 0; {PING_PONG}""",
        read_sockperf,
    ),
    "http": ("http", {"object_size": "1kB"}, WRK.format("http"), read_wrk),
    "https": ("http", {"object_size": "1kB", "protocol": "https"}, WRK.format("https"), read_wrk),
}


def run_case(name, rounds, time_s):
    test, flags, commands, read = CASES[name]

    def ours():
        common = {"topology": "lab.yaml", "dut": ROUTER, "duration": time_s, "quick": True}
        (result,) = nodrop.measure(test, **common, **flags).results
        assert not result.fault, result.fault
        return {each.title: each.value for each in result.measurements}

    def by_hand():
        argv = ["sh", "-c", BY_HAND, "sh", f"time={time_s}; {commands}"]
        return read(subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout)

    logs, values = defaultdict(list), defaultdict(list)
    for number in range(rounds):
        found = {way: way() for way in ((ours, by_hand) if number % 2 else (by_hand, ours))}
        for figure, value in found[by_hand].items():
            logs[figure].append(math.log(found[ours][figure] / value))
            values[figure].append(value)
    for figure, each in logs.items():
        mean = statistics.fmean(each)
        margin = t_margin(statistics.variance(each) / rounds, rounds - 1, 0.05)
        low, ratio, high = (math.exp(mean + side * margin) for side in (-1, 0, 1))
        print(
            f"{name:9}{figure:20} by hand {statistics.median(values[figure]):10.4g}   ours / that "
            f"{ratio:.3f} ({low:.3f} to {high:.3f}); "
            f"target {TARGET:.0%} off: {verdict(abs(ratio - 1) <= TARGET)}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--seconds", type=int, default=1)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if not args.inside:
        os.execvp("unshare", ["unshare", "--net", "--mount", sys.executable, *sys.argv, "--inside"])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("lab.yaml").write_text(TOPOLOGY)
        Path("nginx.conf").write_text(NGINX)
        subprocess.run(["sh", "-ec", SET_UP], check=True)
        for name in args.cases:
            run_case(name, args.rounds, args.seconds)


if __name__ == "__main__":
    main()
