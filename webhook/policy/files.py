"""Which files make up a policy set."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from webhook.model import Diagnostic, UserError

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the pack inside the package; a checkout keeps it at the top.
PACK = _PACKAGE / "pack" if (_PACKAGE / "pack").is_dir() else _PACKAGE.parent / "policies"
BUILTIN = "builtin"

_SUFFIXES = (".yaml", ".yml", ".json")


def is_schema_file(name: str) -> bool:
    return name.lower().endswith(tuple(f".schema{suffix}" for suffix in _SUFFIXES))


def existing(sources: list[str]) -> list[str]:
    """Raise UserError for a path that does not exist, so that it exits 2 and not 1."""
    for source in sources:
        if source != BUILTIN and not Path(source).exists():
            raise UserError(f"There is no file or folder {source}.")
    return sources


def policy_files(sources: Sequence[str | Path]) -> list[Path]:
    """Every file that `load` would consider, schema files too."""
    return find_files(sources)[0]


def find_files(sources: Sequence[str | Path]) -> tuple[list[Path], list[Diagnostic]]:
    """The files, each once however many links lead to it, and the errors of the search."""
    files: dict[Path, Path] = {}
    diagnostics = []
    for source in sources:
        root = PACK if str(source) == BUILTIN else Path(source)
        try:
            found = list(_walk(root, set())) if root.is_dir() else [root]
            root.stat()
            for path in found:
                files.setdefault(path.resolve(), path)
        except (OSError, RuntimeError) as error:  # RuntimeError: a loop of links
            place = str(getattr(error, "filename", None) or root)
            reason = getattr(error, "strerror", None) or error
            diagnostics.append(
                Diagnostic(
                    place, 1, 1, f"cannot read the policies: {reason}", code="unreadable-file"
                )
            )
            continue
        if all(is_schema_file(path.name) for path in found):
            hint = "Add a .yaml, .yml or .json file, or run `nova-admission init`."
            diagnostics.append(
                Diagnostic(
                    str(root),
                    1,
                    1,
                    "there is no policy file in this folder",
                    hint,
                    code="no-policy",
                )
            )
    return list(files.values()), diagnostics


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Skip names that start with a dot, which include the `..data` folders of a ConfigMap."""
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path, visited)
        elif path.suffix.lower() in _SUFFIXES and (path.is_file() or path.is_symlink()):
            yield path


def in_pack(file: str | Path) -> bool:
    return Path(file).resolve().is_relative_to(PACK.resolve())
