"""An option given twice with different values is a usage error, in every command."""

from collections.abc import Callable
from copy import copy
from typing import Any

from typer.core import TyperGroup, TyperOption

from lesionlab.errors import one_value_each


class StrictGroup(TyperGroup):
    """Checks a command's arguments before Typer, which would keep an option's last value, reads them."""

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_repeats(command, ctx, arguments)
        return name, command, arguments


def _refuse_repeats(command: Any, parent: Any, arguments: list[str]) -> None:
    options = [parameter for parameter in command.params if isinstance(parameter, TyperOption)]
    collecting = copy(command)
    collecting.params = list(map(copy, options))
    for option in collecting.params:
        option.multiple = True
    context = command.context_class(command, parent, command.name, resilient_parsing=True)
    given = collecting.make_parser(context).parse_args(list(arguments))[0]
    for option in options:
        name, values = " or ".join([*option.opts, *option.secondary_opts]), given.get(option.name, [])
        if len(values) < 2:
            continue
        if not option.multiple:
            one_value_each((name, option.process_value(context, value)) for value in values)
        elif name in _KEYED:
            one_value_each((_KEYED[name](*value.split("=", 1)) for value in values if "=" in value), name)


def _setting(key: str, text: str) -> tuple[str, object]:
    from lesionlab.recipes.loading import parse_settings

    return key.strip().lower().replace("-", "_"), parse_settings([f"value={text}"])["value"]


def _relabelling(old: str, new: str) -> tuple[str, object]:
    from lesionlab.diagnoses import strict_code, tidy, whole_class

    return whole_class(old) or tidy(old), strict_code(new) or tidy(new) or "drop"


# The repeatable options that take KEY=VALUE, and how each is read.
_KEYED: dict[str, Callable[[str, str], tuple[str, object]]] = {"--set": _setting, "--relabel": _relabelling}
