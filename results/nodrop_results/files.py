"""Writing what is made from runs."""

from collections.abc import Iterable
from pathlib import Path

from nodrop_results.store import RunError


def write_text(file: Path, parts: Iterable[str]) -> None:
    """Replace `file` whole, so that a failure leaves the old one and a reader never sees half."""
    file = file.resolve()
    draft = file.with_name(f".{file.name}.new")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", newline="") as out:
                out.writelines(parts)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"cannot write {file}: {error.strerror}") from error
