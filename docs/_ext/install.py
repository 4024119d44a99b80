"""The install block. The committed page installs from a clone, and the published one from the repository's address."""

from typing import TYPE_CHECKING

from rl_sampling import addresses

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata


def block(repository: str | None = None) -> str:
    where = "any folder" if repository else "the top folder of a clone of this repository"
    package = f"git+https://github.com/{repository}" if repository else "."
    commands = ["python3 -m venv .venv", ". .venv/bin/activate", f"pip install {package}"]
    return "\n".join([f"Run this in {where}:", "", "```sh", *commands, "```"])


def _fill(app: "Sphinx", page: str, source: list[str]) -> None:
    if block() in source[0]:
        source[0] = source[0].replace(block(), block(addresses.repository()))


def setup(app: "Sphinx") -> "ExtensionMetadata":
    app.connect("source-read", _fill)
    return {"parallel_read_safe": True}
