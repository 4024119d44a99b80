"""The `rl-sampling` command. Each subcommand is a module with `main`, imported only when it is used."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from rl_sampling.errors import Unreadable, Unsupported
from rl_sampling.terminal import complain

COMMANDS = {
    "check": "follow a launch's sampling values to the engine and the trainer, before it runs",
    "diagnose": "name the cause of a gap between a run's engine and trainer logprobs",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    about = "; ".join(f"{name}: {purpose}" for name, purpose in COMMANDS.items())
    parser = argparse.ArgumentParser(prog="rl-sampling", epilog="See `rl-sampling COMMAND --help`.")
    parser.add_argument("command", choices=COMMANDS, help=about)
    command = parser.parse_args(arguments[:1]).command
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Parsed files are many small objects, which the collector would otherwise scan often, and as Python exits.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        code: int = import_module(f"rl_sampling.{command}.command").main(arguments[1:])
    except (Unreadable, Unsupported) as error:
        complain(str(error))
        return 2
    return code
