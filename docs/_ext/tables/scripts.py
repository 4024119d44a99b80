"""The limits of the readers of scripts."""

from rl_sampling.launches import scripts
from rl_sampling.read import document
from rl_sampling.read.python import notebook
from rl_sampling.read.shell import state, syntax
from tables.parts import part, table


@part
def script_limits() -> str:
    statements = state.MAX_STEPS // state.STATEMENT
    limits = {
        "Size of a file": f"{document.MAX_BYTES >> 20} MiB",
        "Launches in a file": f"{scripts.MAX_LAUNCHES:,}",
        "Arguments of a launch": f"{scripts.MAX_ARGUMENTS:,}",
        "Parsing a shell script": f"{syntax.MAX_SECONDS} seconds of processor time",
        "Following a shell script": f"{state.MAX_STEPS:,} steps, which is at most {statements:,} statements",
        "Size of a notebook": f"{notebook.MAX_BYTES >> 20} MiB, of which {notebook.MAX_CODE >> 20} MiB may be code",
        "Nesting": "Python's recursion limit",
    }
    return table(["Limit", "Value"], limits.items())
