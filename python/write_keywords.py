"""Prints the type stubs of the keywords. After changing an option, with the package installed:

python -I python/write_keywords.py > python/fluocount/_keywords.pyi

`-I` keeps the source beside this file from hiding the installed package.
"""

import textwrap

from fluocount._options import OPTIONS, TAKE_ARRAYS, Option

HEAD = """\
# Written by python/write_keywords.py, from the options' definition.

from collections.abc import Mapping, Sequence
from datetime import timedelta
from os import PathLike
from typing import TypeAlias, TypedDict

from numpy.typing import ArrayLike

_Item: TypeAlias = str | float | PathLike[str]
_Value: TypeAlias = _Item | Sequence[_Item] | Mapping[str, _Item] | slice | None
"""


def annotation(option: Option) -> str:
    if option.keyword in TAKE_ARRAYS:
        return "PathLike[str] | ArrayLike | None"
    if not option.value_name:
        return "bool | None"
    if option.value_name in ("FILE", "DIR", "PATH") and not option.is_repeated:
        return "str | PathLike[str] | None"
    if option.value_name.startswith("TIME"):
        return "str | float | timedelta | None"
    return "_Value"


def stubs() -> str:
    lines = [HEAD]
    for header, is_for_counter in (
        ("CounterOptions(TypedDict", True),
        ("Options(CounterOptions", False),
    ):
        lines.append(f"class {header}, total=False):")
        if is_for_counter:
            lines.append("    classes: Mapping[str, Mapping[str, object]] | None")
        for option in OPTIONS:
            if option.is_for_counter == is_for_counter:
                lines.append(f"    {option.keyword}: {annotation(option)}")
                text = textwrap.wrap(f'"""{option.sentence}"""', 96)
                lines += [f"    {line}" for line in text]
                if option.opposite:
                    lines.append(f"    {option.opposite.replace('-', '_')}: bool | None")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(stubs(), end="")
