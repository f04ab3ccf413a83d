"""Load a large inventory in another process, and take it over in packed form.

Parsing in a worker would pause its answers, and leave it with memory that it cannot give back.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from webhook.calls import Redaction
from webhook.facts.inventory.files import load_inventory
from webhook.facts.inventory.store import Inventory
from webhook.model import Diagnostic, LoadError, UserError

LARGE_BYTES = 256 * 1024  # of all its files


def load_for_serving(paths: Sequence[Path], redaction: Redaction) -> Inventory:
    """As `load_inventory`, except that a large one lists its entries in another order."""
    if sum(path.stat().st_size for path in paths if path.is_file()) < LARGE_BYTES:
        return load_inventory(paths, redaction)
    command = [sys.executable, "-P", "-m", __name__]  # -P: import nothing from the current folder
    loaded: Inventory | tuple[Diagnostic, ...] | None = None
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            with process.stdin:
                pickle.dump((paths, redaction.patterns), process.stdin)
            loaded = pickle.load(process.stdout)
    if loaded is None:
        raise UserError(f"The process that reads the inventory ended with {process.returncode}.")
    if isinstance(loaded, tuple):
        raise LoadError(loaded)
    return loaded


def _main() -> None:
    gc.disable()  # it would find next to nothing to free, and take a third of the time
    paths, patterns = pickle.load(sys.stdin.buffer)
    try:
        inventory = load_inventory(paths, Redaction(patterns))
    except LoadError as error:
        pickle.dump(error.diagnostics, sys.stdout.buffer)
    else:
        inventory.pack()
        pickle.dump(inventory, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
