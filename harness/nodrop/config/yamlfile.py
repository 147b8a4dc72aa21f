"""Reads a YAML file into a model. Every error names the file, the line and the cause."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import yaml

from nodrop.errors import InputError, Place

if TYPE_CHECKING:
    from nodrop.config.model import Model

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 20
# These two count with the aliases expanded.
MAX_VALUES = 20_000
MAX_TEXT_BYTES = 4 * 1024 * 1024

_NULLS = ("", "~", "null", "Null", "NULL")
_NEEDS_QUOTES = "a value that starts with {{ needs quotes around the whole of it"

M = TypeVar("M", bound="Model")


class Document:
    """A file's data, with every scalar as text: YAML would read 0000:18:00.0 as a number."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        self._values = self._text_bytes = 0
        try:
            with path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1024} kB")
            # Text from a web page has no-break spaces, which YAML takes for letters.
            content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")
            self._check_depth(content)
            root = yaml.compose(content, Loader=yaml.CBaseLoader)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, content) from error
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise InputError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from error
        if root is None:
            raise InputError(f"{path}: the file is empty")
        self.data = self._convert(root, ())

    def _check_depth(self, content: bytes) -> None:
        """Composing recurses, so a deeply nested file must be refused before that."""
        depth = 0
        for event in yaml.parse(content, Loader=yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH and event.start_mark:
                line = event.start_mark.line + 1
                raise InputError(f"{self.path}:{line}: nested deeper than {MAX_DEPTH} levels")

    def _syntax_error(self, error: yaml.MarkedYAMLError, content: bytes) -> InputError:
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        text = b"".join(content.splitlines()[line : line + 1])
        if b"\t" in text[: len(text) - len(text.lstrip())]:
            return InputError(f"{self.path}:{line + 1}: indented with a tab; YAML needs spaces")
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        if text.startswith(b"```"):
            cause = "``` is a Markdown fence; remove the line"
        elif re.search(rb"[:-]\s+\{\{", text):
            cause = _NEEDS_QUOTES
        return InputError(f"{self.path}:{line + 1}: not valid YAML: {cause}")

    def _convert(self, node: yaml.Node, place: Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._values += 1
        if len(place) > MAX_DEPTH or self._values > MAX_VALUES:
            raise InputError(
                f"{self.path}: more than {MAX_VALUES} values or {MAX_DEPTH} levels, "
                "once its aliases are expanded"
            )
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, index)) for index, item in enumerate(node.value)]
        self._count_text(node.value)
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        return None if is_plain and node.value in _NULLS else node.value

    def _count_text(self, text: str) -> None:
        self._text_bytes += len(text)
        if self._text_bytes > MAX_TEXT_BYTES:
            limit = f"{MAX_TEXT_BYTES // 1024**2} MB"
            raise InputError(f"{self.path}: over {limit} of text, once its aliases are expanded")

    def _convert_mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        entries: dict[str, object] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                # YAML reads {{ name }} as a mapping whose key is a mapping.
                hint = f"; {_NEEDS_QUOTES}" if isinstance(key_node, yaml.MappingNode) else ""
                raise InputError(f"{self.path}:{line}: a key must be plain text{hint}")
            self._count_text(key_node.value)
            key = key_node.value.strip()
            if key in entries:
                raise InputError(
                    f"{self.path}:{line}: the key {key!r} is repeated; "
                    f"it is also on line {self._lines[*place, key]}"
                )
            self._lines[*place, key] = line
            entries[key] = self._convert(value_node, (*place, key))
        merged = entries.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self.error_at((*place, "<<"), "only `key: value` entries can be merged")
            entries = defaults | entries
        return entries

    def line(self, place: Place) -> int:
        while place not in self._lines:
            place = place[:-1]
        return self._lines[place]

    def error_at(self, place: Place, message: str, other: Place | None = None) -> InputError:
        # A key typed without the space after its colon holds its value, which may be a secret.
        where = ".".join(str(key).partition(":")[0] for key in place) + ": " if place else ""
        also = f" (line {self.line(other)})" if other else ""
        return InputError(f"{self.path}:{self.line(place)}: {where}{message}{also}")

    def validate(self, model: type[M], data: object, in_file: Callable[[Place], Place]) -> M:
        """`data` was made from the file's. `in_file` says where each place in it came from."""
        # `nodrop list` reads many files and validates none, so it need not wait for these.
        from pydantic import ValidationError

        from nodrop.config.model import first_error

        try:
            return model.model_validate(data)
        except ValidationError as error:
            cause = first_error(error)
            other = cause.other and in_file(cause.other)
            raise self.error_at(in_file(cause.place), str(cause), other) from error


def load_yaml(path: Path, model: type[M]) -> M:
    """A model's `name` is the file's, unless the file gives one."""
    document = Document(path)
    data = document.data
    if isinstance(data, dict) and "name" in model.model_fields and not data.get("name"):
        data = data | {"name": path.stem}
    return document.validate(model, data, lambda place: place)
