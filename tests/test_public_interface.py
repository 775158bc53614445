"""What users' programs rely on: names, signatures, flags, types, and a light import."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

from hedgerow.cli._main import COMMANDS, Command
from tests.public_names import MODULES, PROPERTY, parameters, public_members, public_objects

PINNED = Path(__file__).with_name("public_interface.txt")


def arguments(name, value):
    """One line for each argument, so that a new optional one changes no old line."""
    yield name
    if isinstance(value, PROPERTY):
        return
    for position, parameter in enumerate(parameters(value)):
        place = "keyword" if parameter.kind is parameter.KEYWORD_ONLY else position
        yield f"{name}({place}: {parameter})"


def interface():
    for module in MODULES:
        for name, value in public_objects(module):
            yield from arguments(name, value)
            for member_name, member in public_members(value) if inspect.isclass(value) else ():
                yield from arguments(f"{name}.{member_name}", member)
    for name, command in zip(COMMANDS, map(Command, COMMANDS), strict=True):
        yield f"hedgerow {name}"
        positional = [p for p in command.params if p.param_type_name == "argument"]
        yield from (f"hedgerow {name} {i}: {p.name}" for i, p in enumerate(positional))
        for option in command.params:
            if option not in positional:
                yield from (
                    f"hedgerow {name} {flag}" for flag in option.opts + option.secondary_opts
                )


def test_the_interface_is_as_pinned():
    pinned, current = set(PINNED.read_text(encoding="utf-8").splitlines()), set(interface())
    # An argument that was required may gain a default.
    as_required = {re.sub(r"=.*\)$", ")", line) for line in current}
    assert sorted(pinned - current - as_required) == [], (
        "these were released, and must keep working"
    )
    assert sorted(current - pinned) == [], f"these are new: add them to {PINNED.name}"


def test_importing_loads_no_heavy_package():
    program = """
import sys, hedgerow
tree = hedgerow.BoundaryTree()
tree.insert([[0.0], [1.0]], [0, 1])
hedgerow.tree_bayes(hedgerow.RootedTree.from_newick("(a:1,b:1,c:1);"), {"a": 0, "b": 1}, 1.0)
print(*{"sklearn", "scipy", "torch", "pandas", "matplotlib", "dask"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
