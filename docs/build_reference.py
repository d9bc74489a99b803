"""Write reference.md from the docstrings. With --check, fail if the page is out of date."""

import inspect
import re
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

from pdoc import docstrings

import binormal_ml as bml

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Every public name, from its docstring (`make reference` rebuilds this page).
[The Python interface](interface.md) shows how they fit together.
"""
#: Each heading, and the modules whose public names go under it.
SECTIONS: dict[str, tuple[str, ...]] = {
    "Data": ("data", "files.reading"),
    "Fits": ("fitting", "nonparametric", "files.saved", "kernels"),
    "Indices": ("curves",),
    "Estimates and comparisons": ("inference", "comparison", "resampling"),
    "Costs and optimal operating points": ("costs",),
    "Reader studies": ("readers",),
    "Covariates": ("regression",),
    "Planning and simulation": ("planning",),
    "Figures and reports": ("report",),
    "Results, notes and errors": ("results", "errors"),
}
PUBLIC: dict[str, Any] = {name: getattr(bml, name) for name in sorted(dir(bml), key=str.lower)}


def section_of(item: Any) -> str:
    module = item.__module__.removeprefix("binormal_ml.")
    (heading,) = (heading for heading, modules in SECTIONS.items() if module.startswith(modules))
    return heading


def link(name: str) -> str:
    """GitHub's anchors ignore case, so `fit` and `Fit` differ by the word before them."""
    anchor = f"class-{name}" if inspect.isclass(PUBLIC[name]) else name
    return f"[`{name}`](#{anchor.lower()})"


def signature(function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    return re.sub(r"array\(.*?\)", "...", str(inspect.Signature(parameters)), flags=re.DOTALL)


def prose(item: Any) -> str:
    text = docstrings.numpy(inspect.getdoc(item) or "")
    text = re.sub(r"(?m)^#+ (.*)$", r"*\1*\n", text)
    text = re.sub(r"(?m)^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", text)
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def members(kind: type) -> Iterator[str]:
    """The documented ones, but for those that a public base class lists."""
    listed = {name for base in kind.__mro__[1:] if base in PUBLIC.values() for name in dir(base)}
    for name in sorted(set(dir(kind)) - listed, key=str.lower):
        member = inspect.getattr_static(kind, name)
        is_property = isinstance(member, property | cached_property)
        is_method = inspect.isfunction(member) or isinstance(member, classmethod)
        if (is_property or is_method) and not name.startswith("_") and member.__doc__:
            call = "" if is_property else signature(getattr(kind, name))
            yield f"**`.{name}{call}`**: {prose(getattr(kind, name))}"


def entry(name: str, item: Any) -> Iterator[str]:
    if not inspect.isclass(item):
        yield from (f"### {name}", f"`{name}{signature(item)}`", prose(item))
        return
    yield f"### class {name}"
    if issubclass(item, Enum):
        yield ", ".join(f"`{member.name}`" for member in item)
    elif not issubclass(item, bml.Result | Exception) and not inspect.isabstract(item):
        yield f"`{name}{signature(item)}`"
    yield prose(item)
    if bases := [link(base.__name__) for base in item.__mro__[1:] if base in PUBLIC.values()]:
        yield f"It inherits from {', '.join(bases)}."
    yield from members(item)


def page() -> str:
    contents, body = [], []
    for heading in SECTIONS:
        names = [name for name, item in PUBLIC.items() if section_of(item) == heading]
        names.sort(key=lambda name: inspect.isclass(PUBLIC[name]))
        contents.append(f"- **{heading}:** {', '.join(map(link, names))}")
        body.append(f"## {heading}")
        body += [part for name in names for part in entry(name, PUBLIC[name])]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *body]) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), "utf-8")
    elif PAGE.read_text("utf-8") != page():
        sys.exit("docs/reference.md is behind the docstrings: run `make reference`.")
