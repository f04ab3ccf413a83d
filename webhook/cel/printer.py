"""Print a lowered tree as CEL text. It uses few brackets, since parsers limit their nesting."""

from webhook.cel.syntax import Node
from webhook.model import Json

_LEVELS = ("?:", "||", "&&", "< <= > >= == != in", "+ -", "* / %")
_BINDING = {name: level for level, names in enumerate(_LEVELS) for name in names.split()}
_UNARY, _MEMBER = len(_LEVELS), len(_LEVELS) + 1
_ESCAPES = {code: f"\\x{code:02x}" for code in (*range(32), 127, ord('"'), ord("\\"))}


def input_name(path: str) -> str:
    return "in_" + path.replace(".", "__")


def local_name(name: str) -> str:
    """A macro variable's name in printed text. It cannot clash with the name of an input."""
    return "my_" + name


class Printer:
    """Collects lists, maps and long strings as named constants, to keep the text short."""

    def __init__(self) -> None:
        self.constants: dict[str, Json] = {}

    def text(self, node: Node, least: int = 0) -> str:
        text, binding = self._print(node)
        return text if binding >= least else f"({text})"

    def _list(self, nodes: tuple[Node, ...]) -> str:
        return ", ".join(map(self.text, nodes))

    def _print(self, node: Node) -> tuple[str, int]:
        args, name = node.args, node.name
        match node.kind:
            case "value":
                text = self._value(node.value)
                return text, _UNARY - 1 if text.startswith("-") else _MEMBER
            case "operator" if name != "[]":
                return self._operator(name, args)
            case "operator":
                text = f"{self.text(args[0], _MEMBER)}[{self.text(args[1])}]"
            case "input":
                text = input_name(name)
            case "local":
                text = local_name(name)
            case "select":
                text = f"{self.text(args[0], _MEMBER)}.{name}"
            case "has":
                text = f"has({self.text(args[0], _MEMBER)}.{name})"
            case "call":
                text = f"{name}({self._list(args)})"
            case "method" | "macro":
                bound = f"{local_name(node.value)}, " if node.kind == "macro" else ""
                text = f"{self.text(args[0], _MEMBER)}.{name}({bound}{self._list(args[1:])})"
            case "list":
                text = f"[{self._list(args)}]"
            case "map":
                pairs = zip(args[::2], args[1::2], strict=True)
                entries = (f"{self.text(key, 1)}: {self.text(value)}" for key, value in pairs)
                text = f"{{{', '.join(entries)}}}"
            case _:
                text = name
        return text, _MEMBER

    def _operator(self, name: str, args: tuple[Node, ...]) -> tuple[str, int]:
        if len(args) == 1:  # print !(!x), since an engine drops !! with no type check
            return name + self.text(args[0], _MEMBER), _UNARY
        level = _BINDING[name]
        if name == "?:":
            return f"{self.text(args[0], 1)} ? {self.text(args[1], 1)} : {self.text(args[2])}", 0
        texts = [self.text(args[0], level), *(self.text(arg, level + 1) for arg in args[1:])]
        return f" {name} ".join(texts), level

    def _value(self, value: Json) -> str:
        if value is None or isinstance(value, bool):
            return {None: "null", True: "true", False: "false"}[value]
        if isinstance(value, int | float):
            return repr(value)
        if isinstance(value, str) and len(value) <= 200:
            return f'"{value.translate(_ESCAPES)}"'
        name = f"constant_{len(self.constants)}"
        self.constants[name] = value
        return name
