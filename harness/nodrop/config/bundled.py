"""The files that ship with nodrop."""

from pathlib import Path
from typing import Literal

from nodrop.errors import InputError, unknown_name

Kind = Literal["profiles", "topologies"]

_PACKAGE = Path(__file__).parents[1]


def data_folder(name: str) -> Path:
    """In a wheel the data is inside the package; in a checkout it is at the top."""
    packaged = _PACKAGE / "data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parents[1] / name


def bundled_files(kind: Kind) -> dict[str, Path]:
    return {
        path.stem: path for path in sorted(data_folder(kind).glob("*.yaml"), key=lambda p: p.stem)
    }


def find_file(kind: Kind, name_or_path: str) -> Path:
    bundled = bundled_files(kind)
    if name_or_path.lower() in bundled:
        return bundled[name_or_path.lower()]
    path = Path(name_or_path).expanduser()
    if path.exists() or path.suffix or "/" in name_or_path:
        return path
    singular = {"profiles": "profile", "topologies": "topology"}[kind]
    raise InputError(unknown_name(singular, name_or_path, bundled))
