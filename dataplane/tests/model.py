"""What each mode of the forwarder must do to a frame, written from the RFCs and not from the C.

Tables are searched one by one, and checksums are computed anew. A mode returns the port and the
frame to send, or the name of the counter for the drop.
"""

import struct
from ipaddress import ip_address, ip_network

from dpkt import in_cksum

NEXT_HOPS = [bytes.fromhex("02000000aa00"), bytes.fromhex("02000000aa01")]
OWN_MACS = [bytes.fromhex("02000000bb00"), bytes.fromhex("02000000bb01")]
TCP, UDP = 6, 17


class Drop(Exception):
    pass


def require(condition, counter):
    if not condition:
        raise Drop(counter)


def number(text):
    return int(text, 16)


def put(data, offset, part):
    return data[:offset] + part + data[offset + len(part) :]


def split_link(frame, ether_type):
    """The tags with the EtherType, and all that follows."""
    end = 14
    while frame[end - 2 : end] in (b"\x81\x00", b"\x88\xa8"):
        end += 4
    require(frame[end - 2 : end] == ether_type.to_bytes(2), "not_ip")
    return frame[12:end], frame[end:]


def check_ip4(packet):
    """The header, and the payload without any padding."""
    require(len(packet) >= 20 and packet[0] >> 4 == 4, "bad_header")
    header_bytes, total_bytes = packet[0] % 16 * 4, int.from_bytes(packet[2:4])
    require(20 <= header_bytes <= total_bytes <= len(packet), "bad_header")
    require(in_cksum(packet[:header_bytes]) == 0, "bad_checksum")
    require(packet[8] > 1, "ttl_expired")
    return packet[:header_bytes], packet[header_bytes:total_bytes]


def with_checksum(header):
    header = put(header, 10, bytes(2))
    return put(header, 10, in_cksum(header).to_bytes(2))


def aged(header):
    return with_checksum(put(header, 8, bytes([header[8] - 1])))


def is_fragment(header):
    return int.from_bytes(header[6:8]) & 0x3FFF


def send(port, link, packet):
    return port, NEXT_HOPS[port] + OWN_MACS[port] + link + packet


class Model:
    def __init__(self, config):
        self.config = config
        self.table = {}

    def forward_burst(self, port, frames):
        for frame in frames:
            try:
                yield self.forward(port, frame)
            except Drop as drop:
                yield str(drop)


class CrossConnect(Model):
    def forward(self, port, frame):
        return 1 - port, frame


class Steering(Model):
    def forward(self, port, frame):
        rules = {
            p["dst_mac"]: p["out_port"] for p in self.config["patches"] if p["in_port"] == port
        }
        out_port = rules.get(frame[:6].hex(), rules.get(None))
        require(out_port is not None, "no_route")
        return out_port, frame


class Bridge(Model):
    @staticmethod
    def vlan(frame):
        tagged = frame[12:14] in (b"\x81\x00", b"\x88\xa8")
        require(len(frame) >= 14 + 4 * tagged and frame[6] % 2 == 0, "bad_header")
        return int.from_bytes(frame[14:16]) % 4096 * tagged

    def forward_burst(self, port, frames):
        """The frames of a burst arrive at once, so all of them teach before any is passed on."""
        for frame in frames:
            try:
                self.table[self.vlan(frame), frame[6:12]] = port
            except Drop:
                continue
        return super().forward_burst(port, frames)

    def forward(self, port, frame):
        require(self.table.get((self.vlan(frame), frame[:6])) != port, "same_port")
        return 1 - port, frame


class Router(Model):
    def __init__(self, config):
        super().__init__(config)
        for routes in config["routes"]:
            first = ip_address(bytes.fromhex(routes["first"]))
            step = 1 << first.max_prefixlen - routes["length"]
            for index in range(routes["count"]):
                self.table[ip_network((first + index * step, routes["length"]))] = routes["port"]

    def route(self, source, destination, protocol, payload):
        has_ports = protocol in (TCP, UDP) and len(payload) >= 4
        ports = struct.unpack("!HH", payload[:4]) if has_ports else (0, 0)
        ends = zip(("src", "dst"), (source, destination), ports, strict=True)
        ends = [(end, ip_address(address), port) for end, address, port in ends]

        def matches(rule):
            return rule.get("protocol", protocol) == protocol and all(
                address in ip_network((bytes.fromhex(rule[end][0]), rule[end][1]), strict=False)
                and rule.get(f"{end}_ports", [0])[0] <= port <= rule.get(f"{end}_ports", [port])[-1]
                for end, address, port in ends
            )

        if rules := self.config.get("acl"):
            require(next((rule["permit"] for rule in rules if matches(rule)), False), "denied")
        found = [network for network in self.table if ends[1][1] in network]
        require(found, "no_route")
        return self.table[max(found, key=lambda network: network.prefixlen)]


class Ip4Router(Router):
    def forward(self, _, frame):
        link, packet = split_link(frame, 0x0800)
        header, payload = check_ip4(packet)
        is_later_fragment = int.from_bytes(header[6:8]) & 0x1FFF
        payload = b"" if is_later_fragment else payload
        port = self.route(header[12:16], header[16:20], header[9], payload)
        return send(port, link, put(packet, 0, aged(header)))


class Ip6Router(Router):
    def forward(self, _, frame):
        link, packet = split_link(frame, 0x86DD)
        end = 40 + int.from_bytes(packet[4:6])
        require(len(packet) >= end and packet[0] >> 4 == 6, "bad_header")
        require(packet[7] > 1, "ttl_expired")
        port = self.route(packet[8:24], packet[24:40], packet[6], packet[40:end])
        return send(port, link, put(packet, 7, bytes([packet[7] - 1])))


class Nat(Model):
    """Its table goes from an outside address and port to the protocol and the inside ones."""

    def forward(self, port, frame):
        link, packet = split_link(frame, 0x0800)
        header, payload = check_ip4(packet)
        protocol = header[9]
        require(protocol in (TCP, UDP) and not is_fragment(header), "unsupported")
        require(len(payload) >= (8 if protocol == UDP else 20), "bad_header")
        address_at, port_at = 12 + 4 * port, 2 * port
        end = int.from_bytes(header[address_at:][:4]), int.from_bytes(payload[port_at:][:2])
        if port == 0:
            address, number = self.outside_of(protocol, *end)
        else:
            held, address, number = self.table.get(end, (None, 0, 0))
            require(held == protocol, "no_session")
        header = aged(put(header, address_at, address.to_bytes(4)))
        payload = put(payload, port_at, number.to_bytes(2))
        checksum_at = 6 if protocol == UDP else 16
        if protocol == TCP or payload[6:8] != bytes(2):
            payload = put(payload, checksum_at, bytes(2))
            checksum = in_cksum(
                header[12:20] + struct.pack("!HH", protocol, len(payload)) + payload
            )
            payload = put(
                payload, checksum_at, (checksum or 0xFFFF * (protocol == UDP)).to_bytes(2)
            )
        return send(1 - port, link, put(packet, 0, header + payload))

    def outside_of(self, protocol, address, port):
        config, size = self.config, self.config["ports_per_host"]
        host = address - number(config["first_inside"])
        require(host in range(config["hosts"]), "no_route")
        outside, block = divmod(host, config["hosts_per_address"])
        for probe in range(port, port + size):
            place = config["first_port"] + block * size + probe % size
            end = number(config["first_outside"]) + outside, place
            if self.table.setdefault(end, (protocol, address, port)) == (protocol, address, port):
                return end
        raise Drop("no_free_port")


class Gateway(Model):
    def forward(self, port, frame):
        config = self.config
        link, packet = split_link(frame, 0x0800)
        header, payload = check_ip4(packet)
        if port == 0:
            require(header[16:20].hex() == config["own_ip"], "no_route")
            teid, inner = self.open_tunnel(header, payload)
            header, payload = check_ip4(inner)
        session = int.from_bytes(header[12 + 4 * port :][:4]) - number(config["first_subscriber"])
        require(session in range(config["sessions"]), "no_session")
        packet = aged(header) + payload
        if port == 0:
            require(teid == config["first_teid"] + session, "no_session")
            return send(1, link, packet)
        gtp = struct.pack("!BBHI", 0x30, 255, len(packet), config["first_teid"] + session) + packet
        udp = struct.pack("!4H", 2152, 2152, 8 + len(gtp), 0) + gtp
        outer = struct.pack("!BBHHHBBH", 0x45, 0, 20 + len(udp), 0, 0x4000, 64, UDP, 0)
        outer += bytes.fromhex(config["own_ip"] + config["peer_ip"])
        return send(0, link, with_checksum(outer) + udp)

    @staticmethod
    def open_tunnel(header, payload):
        require(header[9] == UDP and not is_fragment(header) and len(payload) >= 16, "unsupported")
        port, flags, kind, length, teid = struct.unpack("!2xH4xBBHI", payload[:16])
        require((port, flags >> 4, kind) == (2152, 3, 255), "unsupported")
        require(16 + length <= len(payload), "bad_header")
        rest, following = payload[16 : 16 + length], 0
        if flags & 7:
            following, rest = rest[3:4] != b"\0" and flags & 4, rest[4:]
        while following:
            require(rest and 0 < 4 * rest[0] <= len(rest), "bad_header")
            following, rest = rest[4 * rest[0] - 1], rest[4 * rest[0] :]
        return teid, rest
