"""Turns a function's annotated parameters, and dataclasses of them, into a command."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, get_args

import typer

from hedgerow.cli._choices import Help

Command = Callable[..., None]


def command(app: typer.Typer, *examples: str) -> Callable[[Command], Command]:
    """A parameter whose type is a dataclass stands for all its fields, and gets them as one."""

    def register(function: Command) -> Command:
        own = inspect.signature(function).parameters
        groups: dict[str, Any] = {
            k: x.annotation for k, x in own.items() if is_dataclass(x.annotation)
        }
        # By its name on the command line: the group, the name in Python, and the `Help`.
        declared: dict[str, tuple[str, str, Help]] = {}
        parameters = []
        for group, parameter in own.items():
            members = [(group, parameter.annotation, parameter.default)]
            if group in groups:
                members = [(x.name, x.type, x.default) for x in fields(groups[group])]
            for name, annotation, default in members:
                kind, help = get_args(annotation)
                declared[help.name or name] = group, name, help
                parameters.append(_parameter(help.name or name, kind, default, help))

        def run(**given: Any) -> None:
            values: dict[str, dict[str, Any]] = {group: {} for group in own}
            for key, value in given.items():
                group, name, help = declared[key]
                if value is not None:
                    values[group][name] = help.parse(value) if help.parse else value
            plain = {k: v for group in own if group not in groups for k, v in values[group].items()}
            function(**plain, **{name: kind(**values[name]) for name, kind in groups.items()})

        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(function.__name__, help=function.__doc__, epilog=epilog(*examples))(run)
        return function

    return register


def epilog(*examples: str) -> str:
    return "\n\n".join(["Examples:", *(f"hedgerow {line}" for line in examples)])


def _parameter(name: str, kind: Any, default: Any, help: Help) -> inspect.Parameter:
    if default in (MISSING, inspect.Parameter.empty):
        default = ...
    elif default == ():
        kind, default = list[str] | None, None
    if help.parse and kind is not int:
        kind = str | None
    shared: dict[str, Any] = {"metavar": help.metavar, "help": help.text}
    if help.is_argument:
        declaration = typer.Argument(default, show_default=False, **shared)
    else:
        declaration = typer.Option(
            default,
            *(help.flags or [f"--{name.replace('_', '-')}"]),
            min=help.least,
            max=help.most,
            rich_help_panel=help.panel,
            case_sensitive=False,
            **shared,
        )
    keyword = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, keyword, default=declaration, annotation=kind)
