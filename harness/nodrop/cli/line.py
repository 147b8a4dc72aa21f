"""What holds for every command's line: it gains its defaults, and no value is silently dropped."""

import shlex
import sys
from collections import Counter
from typing import Any

from typer.core import TyperGroup

from nodrop.cli import defaults
from nodrop.errors import InputError, refuse_empty


class Commands(TyperGroup):
    """The top of the commands. It sees the rest of the line before its command parses that."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _switched_off(super().get_params(ctx))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        # The shell's completion sees half a line.
        if name and command and not ctx.resilient_parsing:
            typed = _checked_values(command, ctx, rest)
            _switched_off(command.get_params(ctx))
            if "help" not in typed and not isinstance(command, TyperGroup):
                rest = [*_default_arguments(name, command, ctx, typed), *rest]
        return name, command, rest


def _switched_off(parameters: list[Any]) -> list[Any]:
    """Typer's own switches, such as --help, default to None. It imports pydantic to check that."""
    for each in parameters:
        if each.name in ("help", "install_completion", "show_completion") and each.is_flag:
            each.default = False
    return parameters


def _checked_values(command: Any, context: Any, arguments: list[str]) -> dict[str, Any]:
    """What was typed, by the parameters' names."""
    if isinstance(command, TyperGroup):
        inner = command.commands.get(arguments[0]) if arguments else None
        return _checked_values(inner, context, arguments[1:]) if inner else {}
    flags = defaults.flags_of(command, context, arguments)
    parser = command.make_parser(command.context_class(command, parent=context))
    values, extra, order = parser.parse_args(list(arguments))
    takes_arguments = any(each.param_type_name == "argument" for each in command.params)
    if extra and "topology" in flags and not takes_arguments and "help" not in values:
        raise InputError(
            f"unexpected argument {extra[0]!r}. If it is a topology, write --topology {extra[0]}"
        )
    for parameter, times in Counter(order).items():
        is_option = parameter.param_type_name == "option"
        name = max(parameter.opts, key=len) if is_option else parameter.name.upper()
        refuse_empty(name, values.get(parameter.name))
        if is_option and times > 1 and not (parameter.multiple or parameter.is_flag):
            raise InputError(f"{name} is given more than once, and takes one value")
    if defaults.uses_test_bed(flags):
        keys = Counter(map(_key, set(values.get("label", ()))))
        if twice := next((key for key, times in keys.items() if times > 1), None):
            raise InputError(f"--label: {twice!r} is given two values")
    return dict(values)


def _key(assignment: str) -> str:
    return assignment.partition("=")[0].strip()


def _default_arguments(name: str, command: Any, context: Any, typed: dict[str, Any]) -> list[str]:
    """Returns the flags of nodrop.toml that were not typed. They are shown, and kept with a run."""
    flags = defaults.flags_of(command, context)
    swept = {_key(sweep).lower().replace("_", "-") for sweep in typed.get("sweep", ())}
    label_keys = set(map(_key, typed.get("label", ())))
    arguments = []
    for flag, given in defaults.defaults_for(name, typed.get("test") or "", context).items():
        if flag == "label":
            arguments += [each for each in given if _key(each.split("=", 1)[1]) not in label_keys]
        elif flags[flag].name not in typed and flag not in swept:
            arguments += given
    if not arguments:
        return []
    from nodrop_results.run.document import DEFAULTS_LABEL

    print(f"From {defaults.FILE}: {shlex.join(arguments)}", file=sys.stderr)
    if defaults.uses_test_bed(flags) and "label" in flags:
        arguments.append(f"--label={DEFAULTS_LABEL}={shlex.join(arguments)}")
    return arguments
