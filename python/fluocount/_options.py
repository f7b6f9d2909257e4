"""Turns keywords into settings. The options themselves are defined once, in the Rust library."""

import inspect
import logging
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from itertools import groupby
from numbers import Real
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from . import _native
from ._errors import KeywordError, SettingsError

PathName: TypeAlias = str | os.PathLike[str]
Classes: TypeAlias = Mapping[str, Mapping[str, object]]
Function = TypeVar("Function", bound=Callable[..., Any])

# The options for which `count` and `Counter` take an array in place of a file.
TAKE_ARRAYS = ("labels", "dark_frame", "flat_field", "reference", "threshold_from")
CLASSES_HELP = (
    "`classes` has a dict of options for each class, as the tables of a pipeline file do."
)
LOGGER = logging.getLogger("fluocount")


class Option(NamedTuple):
    key: str
    opposite: str | None
    value_name: str
    heading: str
    help: str
    is_repeated: bool
    is_for_counter: bool

    @property
    def keyword(self) -> str:
        return self.key.replace("-", "_")

    @property
    def sentence(self) -> str:
        return " ".join(self.help.split())


OPTIONS = [Option(*fields) for fields in _native.options()]
_BY_KEYWORD = {
    key.replace("-", "_"): option
    for option in OPTIONS
    for key in (option.key, option.opposite)
    if key
}


def make_request(
    pipeline: PathName | None,
    keywords: Mapping[str, object],
    sources: Iterable[PathName] = (),
    *,
    is_for_counter: bool = False,
) -> _native.Request:
    """The keywords over the pipeline file, as a command line is. One of them may be `classes`."""
    keywords = dict(keywords)
    classes = cast(Classes | None, keywords.pop("classes", None))
    if classes is not None and not (
        isinstance(classes, Mapping) and all(isinstance(own, Mapping) for own in classes.values())
    ):
        raise SettingsError('`classes` is a dict of dicts, such as {"nuclei": {"channel": 1}}')
    given = [("source", os.fspath(name)) for name in sources] + _given(keywords, is_for_counter)
    own = [
        (str(name), _given(options, is_of_class=True)) for name, options in (classes or {}).items()
    ]
    return _native.Request(pipeline, given, own)


def _given(
    keywords: Mapping[str, object], is_for_counter: bool = False, is_of_class: bool = False
) -> list[tuple[str, str]]:
    """Each option's key and text."""
    given = []
    for keyword, value in keywords.items():
        option = _BY_KEYWORD.get(keyword.replace("-", "_") if is_of_class else keyword)
        if option is None and is_of_class:
            given.append((keyword, str(value)))
        elif option is None:
            known = [*(option.keyword for option in OPTIONS), "pipeline", "axes", "classes"]
            nearest = _native.nearest_name(keyword, known)
            advice = f"did you mean `{nearest}`?" if nearest else "help() lists the options"
            raise KeywordError(f"unknown keyword `{keyword}`: {advice}")
        elif value is not None:
            if is_for_counter and not option.is_for_counter:
                advice = "give it to `run` or `Stream`"
                raise KeywordError(f"`{keyword}` is not about one image: {advice}")
            given += [(keyword.replace("_", "-"), text) for text in _texts(option, value)]
    return given


def _texts(option: Option, value: object) -> list[str]:
    """The value as it would be typed; more than once where the option would be repeated."""
    if isinstance(value, Mapping):
        items = [f"{name}={_text(option, item)}" for name, item in value.items()]
    elif isinstance(value, (list, tuple)) or isinstance(value, np.ndarray) and value.ndim == 1:
        items = [_text(option, item) for item in value]
    else:
        return [_text(option, value)]
    return (
        items if option.is_repeated else [("x" if option.value_name == "WxH" else ",").join(items)]
    )


def _text(option: Option, value: object) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, (range, slice)) and value.step in (1, None):
        return "..".join("" if end is None else str(end) for end in (value.start, value.stop))
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if not isinstance(value, Real):
        kind = type(value).__name__
        raise SettingsError(f"`{option.keyword}` takes no {kind}. Its help: {option.sentence}")
    is_float = isinstance(value, (float, np.floating))
    number = np.format_float_positional(float(value), trim="-") if is_float else str(value)
    return f"{number}s" if option.value_name.startswith("TIME") else number


def takes_options(
    is_taken: Callable[[Option], bool] = lambda _: True,
) -> Callable[[Function], Function]:
    """Spells out a function's `**options` for help() and for completion in notebooks."""

    def document(function: Function) -> Function:
        taken = list(filter(is_taken, OPTIONS))
        lines = [inspect.getdoc(function) or "", f"\n{CLASSES_HELP}"]
        for heading, options in groupby(taken, lambda option: option.heading):
            lines.append(f"\n{heading}:")
            for option in options:
                name = f"{option.keyword}={option.value_name or 'True'}"
                indents = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
                lines += textwrap.wrap(f"{name}: {option.sentence}", 96, **indents)  # type: ignore[arg-type]
        function.__doc__ = "\n".join(lines)
        signature = inspect.signature(function)
        *own, rest = signature.parameters.values()
        spelt = [inspect.Parameter(it.keyword, rest.KEYWORD_ONLY, default=None) for it in taken]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *spelt, rest])
        return function

    return document


def log_notices(source: _native.Counter | _native.Run) -> None:
    """What the command would print on standard error goes to the logger `fluocount`."""
    for notice in source.take_notices():
        LOGGER.warning("%s", notice)
