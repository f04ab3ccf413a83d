"""`init`: write the policy folder that an operator starts from."""

import contextlib
import json
from pathlib import Path, PurePosixPath

from webhook import documents
from webhook.model import UserError
from webhook.policy import PACK, editor_schema, policy_files
from webhook.tools.init.overlays import overlay

SCHEMA_FILE = "nova-admission.schema.json"
_STARTER = Path(__file__).with_name("starter")


def starter_files(*, copy: bool = False) -> dict[str, str]:
    """Each file's text, by its path in the folder. With `copy`, the pack itself is among them."""
    files = _texts(_STARTER)
    if copy:
        files |= {f"pack/{name}": text for name, text in _texts(PACK).items()}
    else:
        for path in sorted(PACK.glob("*.yaml")):
            (policy,), _ = documents.load(path)
            files[f"pack/{path.name}"] = overlay(policy)
    files = {name: _schema_line(name) + text for name, text in sorted(files.items())}
    return files | {SCHEMA_FILE: json.dumps(editor_schema(), indent=2) + "\n"}


def create(folder: Path, *, copy: bool = False) -> list[Path]:
    """Write the starter files, or none of them. Nothing that is there is touched."""
    files = {folder / name: text for name, text in starter_files(copy=copy).items()}
    _refuse_if_used(folder, list(files))
    made: list[Path] = []
    try:
        for path, text in files.items():
            for parent in reversed(path.parents):
                if not parent.is_dir():
                    parent.mkdir()
                    made.append(parent)
            with path.open("x", encoding="utf-8") as file:
                made.append(path)
                file.write(text)
    except OSError:
        for path in reversed(made):
            with contextlib.suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
        raise
    return list(files)


def _refuse_if_used(folder: Path, targets: list[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or empty folder.")
    # Other YAML and JSON files would be loaded as policies, and might clash with ours.
    found = [path for path in targets if path.exists() or path.is_symlink()]
    if found := found or (policy_files([folder.absolute()]) if folder.is_dir() else []):
        raise UserError(
            f"{folder} already holds {found[0]}, so nothing was written. "
            "Name a new folder, or one with no YAML or JSON files."
        )


def _texts(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in folder.rglob("*.yaml")
    }


def _schema_line(name: str) -> str:
    """The comment that tells an editor's YAML support where the schema is."""
    up = "../" * (len(PurePosixPath(name).parts) - 1)
    return f"# yaml-language-server: $schema={up or './'}{SCHEMA_FILE}\n"
