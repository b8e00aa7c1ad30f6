"""Gives a function that takes `**options` the keywords of an options class, so that they are declared only once.

Type checkers and editors see each keyword with its type, and so do `help` and `inspect.signature`.
"""

import inspect
from collections.abc import Callable
from typing import Any, Protocol


class TakesImages[**Keywords, Result](Protocol):
    def __call__(self, images: Any, *args: Keywords.args, **kwargs: Keywords.kwargs) -> Result: ...


def with_options[**Keywords, Result](
    options_class: Callable[Keywords, object],
) -> Callable[[Callable[..., Result]], TakesImages[Keywords, Result]]:
    """For a function or a method that takes images, and passes the rest on to `options_class`."""
    return lambda function: _signed(function, options_class)


def _signed(function: Any, options_class: Any) -> Any:
    signature = inspect.signature(function)
    leading = [given for given in signature.parameters.values() if given.kind == given.POSITIONAL_OR_KEYWORD]
    options = inspect.signature(options_class).parameters.values()
    function.__signature__ = signature.replace(parameters=[*leading, *options])
    return function
