"""`nodrop.toml` in the current folder, which holds flags that need then not be typed.

A key at the top is for every command that uses a test bed and has that flag. A table such as
[measure] or [report] is for one command, and [measure.mrr] is for one test.
"""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from nodrop.cli.flags import ModelCommand
from nodrop.errors import InputError, refuse_empty, unknown_name

FILE = Path("nodrop.toml")

Flags = Mapping[str, Any]
"""A command's options, by their long names without the dashes."""


def read_file(context: Any) -> dict[str, Any]:
    if context.find_root().params["no_defaults"] or not FILE.exists():
        return {}
    try:
        text = FILE.read_text(encoding="utf-8-sig")
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))  # as from a web page
    except OSError as error:
        raise InputError(f"cannot read {FILE}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{FILE}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        advice = 'Write key = "text" or [table], with no Markdown fence around them'
        raise InputError(f"{FILE}: not valid TOML: {error}. {advice}") from error


def runs_folder(context: Any) -> Path:
    """Where `nodrop measure` keeps its runs, unless it is given --out."""
    content = read_file(context)
    entries = _entries(content) | _entries(_tables(content).get("measure", {}))
    return Path(_text("out", entries.get("out", "nodrop-runs"))).expanduser()


def flags_of(command: Any, context: Any, typed: Sequence[str] = ()) -> Flags:
    """What was `typed` may name a test, which has flags of its own."""
    if isinstance(command, ModelCommand):
        command.derive_flags(list(typed))
    options = (each for each in command.get_params(context) if each.param_type_name == "option")
    return {max(option.opts, key=len).removeprefix("--"): option for option in options}


def uses_test_bed(flags: Flags) -> bool:
    return "wait" in flags


def defaults_for(name: str, test: str, context: Any) -> dict[str, list[str]]:
    """What the file gives that command, and for `measure` that test: the arguments of each flag."""
    content, commands = read_file(context), context.command.commands
    if not content:
        return {}
    tables = _tables(content)
    _known(tables, commands, "command")
    flags, entries = flags_of(commands[name], context), {}
    if uses_test_bed(flags):
        others = (flags_of(command, context) for command in commands.values())
        shared = {flag: None for each in others if uses_test_bed(each) for flag in each}
        entries = _known(_entries(content), shared, "flag of a test bed's commands")
    own = tables.get(name, {})
    for table in (own, _test_table(name, own, test)):
        more = _known(_entries(table), flags, f"flag of `nodrop {name}`")
        if isinstance(entries.get("label"), dict) and isinstance(more.get("label"), dict):
            more["label"] = entries["label"] | more["label"]
        entries |= more
    return {key: _arguments(key, entries[key], flags[key]) for key in entries if key in flags}


def _test_table(name: str, own: dict[str, Any], test: str) -> dict[str, Any]:
    tables = _tables(own)
    if tables and name != "measure":
        raise InputError(f"{FILE}: [{name}.{next(iter(tables))}]: only `measure` has tests")
    if tables:
        from nodrop.procedures.table import PROCEDURES

        _known(tables, PROCEDURES, "test")
    return tables.get(test.strip().lower(), {})


def _is_table(key: str, value: object) -> bool:
    return isinstance(value, dict) and not key.lower().endswith("label")


def _tables(table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {key: value for key, value in table.items() if _is_table(key, value)}


def _entries(table: dict[str, Any]) -> dict[str, Any]:
    entries = {}
    for key, value in table.items():
        flag = key.lower().replace("_", "-").removeprefix("--")
        if flag in entries:
            raise InputError(f"{FILE}: {flag} is given twice")
        if not _is_table(key, value):
            entries[flag] = value
    return entries


def _known(entries: dict[str, Any], names: Collection[str], kind: str) -> dict[str, Any]:
    for key in entries:
        if key not in names:
            raise InputError(f"{FILE}: {unknown_name(kind, key, names)}")
    return entries


def _arguments(key: str, value: object, option: Any) -> list[str]:
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"{FILE}: {key} is a switch: write true or false, without quotes")
        return [f"--{key}"] if value else []
    if isinstance(value, dict):
        # TOML reads the build 1.10 as the number 1.1.
        if number := next((name for name in value if isinstance(value[name], float)), None):
            raise InputError(f'{FILE}: put the value of the label {number!r} in "quotes"')
        value = [f"{name}={_text(key, text)}" for name, text in value.items()]
    values = value if isinstance(value, list) else [value]
    if len(values) > 1 and not option.multiple:
        raise InputError(f"{FILE}: {key} takes one value in this command, and has {len(values)}")
    return [f"--{key}={_text(key, each)}" for each in values]


def _text(key: str, value: object) -> str:
    if isinstance(value, bool | list | dict):
        raise InputError(f"{FILE}: {key} takes text or a number")
    refuse_empty(f"{FILE}: {key}", value)
    return str(value)
