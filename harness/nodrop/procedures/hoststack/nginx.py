"""A private nginx that serves objects of given sizes, with its files in the scratch folder."""

from collections.abc import Sequence

from nodrop.testbed.sockets import SocketBed
from nodrop.testbed.sockets.endpoint import Endpoint, Tool
from nodrop.traffic.workload import Address
from nodrop_results.wording import joined

NGINX, OPENSSL = Tool("nginx", "nginx", "-v"), Tool("openssl", "openssl", "version")
PORTS = {"http": 80, "https": 443}

# Its workers stay root, since the folder is private. Without a cache or tickets, no TLS session
# is resumed, so each connection pays for a whole handshake.
_CONFIG = """
daemon off;
user root;
pid nginx.pid;
error_log stderr notice;
worker_processes {workers};
worker_rlimit_nofile {files};
events {{ worker_connections {files}; }}
http {{
    access_log off;
    sendfile on;
    keepalive_requests 1000000000;
    open_file_cache max=100;
    {temporary}
    server {{
        listen {listen} backlog=4096;
        root objects;
        {tls}
    }}
}}
"""
_TLS = """
ssl_certificate certificate.pem; ssl_certificate_key key.pem;
ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
ssl_session_cache off; ssl_session_tickets off;
"""
_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def authority(address: Address, port: int) -> str:
    return f"[{address}]:{port}" if address.version == 6 else f"{address}:{port}"


def make_objects(server: Endpoint, sizes_bytes: Sequence[int]) -> str:
    """Returns their folder. Each has its size as its name."""
    folder = f"{server.placement.scratch}/objects"
    script = 'mkdir "$1" && cd "$1" && shift && for n; do head -c "$n" /dev/urandom > "$n"; done'
    server.placement.machine.host.run(["sh", "-ec", script, "sh", folder, *map(str, sizes_bytes)])
    return folder


def make_certificate(server: Endpoint) -> tuple[str, str]:
    """Returns the paths of a new key, for ECDSA on P-256, and of its own signature."""
    key, certificate = (f"{server.placement.scratch}/{name}.pem" for name in ("key", "certificate"))
    argv = [server.find(OPENSSL), "req", "-x509", "-nodes", "-subj", "/CN=nodrop"]
    argv += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    server.placement.machine.host.run([*argv, "-keyout", key, "-out", certificate])
    return key, certificate


def serve(bed: SocketBed, scheme: str, sizes_bytes: Sequence[int], connections: int) -> None:
    server, is_tls, workers = bed.server, scheme == "https", len(bed.server.placement.cpus)
    make_objects(server, sizes_bytes)
    if is_tls:
        make_certificate(server)
    listen = authority(server.address, PORTS[scheme])
    config = _CONFIG.format(
        workers=workers,
        files=max(1024, 2 * connections),
        temporary=" ".join(f"{kind}_temp_path temporary;" for kind in _TEMPORARY),
        listen=joined(" ", listen, "ssl" if is_tls else "", "reuseport" if workers > 1 else ""),
        tls=_TLS if is_tls else "",
    )
    argv = [server.find(NGINX), "-p", server.placement.scratch, "-e", "stderr"]
    argv += ["-c", server.put("nginx.conf", config)]
    bed.serve("nginx", argv, PORTS[scheme], "start worker process ", workers)
