"""Only a host key that is in known_hosts is trusted. nodrop never adds one."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from paramiko import HostKeys, PKey

from nodrop.errors import LabFault
from nodrop.hosts.ssh.target import Target

# paramiko's own reader gives up on a file that has a marker such as @revoked in it.
_ENTRY = re.compile(r"\s*(?:(@\S+)\s+)?([^\s#]\S*)\s+(\S+)\s+(\S+)")


@dataclass(frozen=True)
class KnownKey:
    kind: str
    base64: str
    revoked: bool
    file: Path
    line: int


def _matches(pattern: str, name: str) -> bool:
    if pattern.startswith("|1|"):
        try:
            return HostKeys.hash_host(name, pattern) == pattern
        except (ValueError, AssertionError):  # a damaged line, which ssh skips too
            return False
    wildcards = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
    return bool(re.fullmatch(wildcards, name, re.IGNORECASE))


def known_keys(target: Target) -> Iterator[KnownKey]:
    for file in filter(Path.is_file, target.known_hosts_files):
        for number, line in enumerate(file.read_text(errors="replace").splitlines(), 1):
            if not (entry := _ENTRY.match(line)) or entry[1] not in (None, "@revoked"):
                continue
            hits = [p for p in entry[2].split(",") if _matches(p.lstrip("!"), target.known_as)]
            if hits and not any(pattern.startswith("!") for pattern in hits):
                yield KnownKey(entry[3], entry[4], bool(entry[1]), file, number)


def known_kinds_first(algorithms: tuple[str, ...], known: list[KnownKey]) -> list[str]:
    """A host has several keys, and must show one that we can check."""
    kinds = {key.kind for key in known if not key.revoked}
    return sorted(algorithms, key=lambda name: re.sub("^rsa-sha2-.*", "ssh-rsa", name) not in kinds)


def check_host_key(target: Target, shown: PKey, known: list[KnownKey]) -> None:
    same = [key for key in known if key.base64 == shown.get_base64()]
    it = f"{target.name}: its host key, {shown.get_name()} {shown.fingerprint},"
    if revoked := [key for key in same if key.revoked]:
        raise LabFault(f"{it} is revoked in {revoked[0].file}:{revoked[0].line}")
    if same:
        return
    trust = f"run `{target.ssh_command}` once and accept it"
    if old := next((key for key in known if not key.revoked), None):
        forget = shlex.join(["ssh-keygen", "-f", str(old.file), "-R", target.known_as])
        raise LabFault(
            f"{it} has changed from the one in {old.file}:{old.line}. Another machine may be "
            f"posing as it. If the new key is right, run `{forget}`, then {trust}"
        )
    raise LabFault(
        f"{it} is not in {target.known_hosts_files[0]}. If that fingerprint is right, {trust}"
    )
