"""Wrapping a function so that all of its work, however it is run, lies within a context."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

from ._errors import OptionError

Function = TypeVar("Function", bound=Callable[..., Any])


def decorate(function: Function, context: Callable[[], AbstractContextManager[object]]) -> Function:
    def plain(*arguments: object, **keywords: object) -> object:
        with context():
            return function(*arguments, **keywords)

    async def coroutine(*arguments: object, **keywords: object) -> object:
        with context():
            return await function(*arguments, **keywords)

    def generator(*arguments: object, **keywords: object) -> Generator[object, object, object]:
        with context():
            return (yield from function(*arguments, **keywords))

    wrapper: Callable[..., object] = plain
    if inspect.isasyncgenfunction(function):
        raise OptionError("an asynchronous generator cannot be decorated: use `with` inside it")
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    return cast("Function", functools.wraps(function)(wrapper))
