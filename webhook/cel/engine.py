"""The interface that the native and the portable CEL engines share."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

from webhook.cel.lists import as_loops
from webhook.cel.long_lists import in_chunks_if_long
from webhook.cel.printer import Printer
from webhook.cel.syntax import Node
from webhook.model import Json, UserError

ENGINES = ("native", "portable")

# Takes values by `input_name` and `local_name`, and gives a plain value or raises EvaluationError.
Program: TypeAlias = Callable[[dict[str, Json]], Any]


class EvaluationError(Exception):
    """An expression failed to evaluate, or an engine could not compile it."""


@dataclass(frozen=True)
class Engine:
    name: str
    compile_text: Callable[[str, Mapping[str, Json]], Program]

    def compile(self, node: Node) -> Program:
        """A lowered expression, ready to run."""
        if self.name == "native" and (chunked := in_chunks_if_long(node)) is not node:
            with suppress(EvaluationError):  # it may now be too deep for the engine's parser
                return self._compile(chunked)
        return self._compile(node)

    def _compile(self, node: Node) -> Program:
        printer = Printer()
        return self.compile_text(printer.text(as_loops(node)), printer.constants)


@cache
def open_engine(name: str | None = None) -> Engine:
    """The engine of that name; by default the native one, where it is installed."""
    has_native = importlib.util.find_spec("cel_expr_python") is not None
    name = name or ("native" if has_native else "portable")
    if name not in ENGINES:
        raise UserError(f"There is no CEL engine {name!r}: use native or portable.")
    if name == "native" and not has_native:
        raise UserError("The native engine needs cel-expr-python: use --engine portable.")
    return Engine(name, importlib.import_module(f"webhook.cel.{name}").compile_text)
