"""The install block. The committed page installs from a clone, and the published one from the repository's address."""

from typing import TYPE_CHECKING

from rl_sampling import addresses

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.util.typing import ExtensionMetadata


def block(repository: str | None = None) -> str:
    if repository:
        return f"Run this in any folder:\n\n{_install(f'git+https://github.com/{repository}')}"
    # One line, since `read` would take a pasted second line for its answer.
    clone = 'printf "Address: " && read -r address && git clone "$address" rl-sampling && cd rl-sampling'
    steps = [
        "Clone this repository, unless you have. The command asks for its address, which GitHub shows under **Code**:",
        f"```sh\n{clone}\n```",
        "Then run this in the clone's top folder:",
        _install("."),
    ]
    return "\n\n".join(steps)


def _install(package: str) -> str:
    return f"```sh\npython3 -m venv .venv\n. .venv/bin/activate\npip install {package}\n```"


def _fill(app: "Sphinx", page: str, source: list[str]) -> None:
    if block() in source[0]:
        source[0] = source[0].replace(block(), block(addresses.repository()))


def setup(app: "Sphinx") -> "ExtensionMetadata":
    app.connect("source-read", _fill)
    return {"parallel_read_safe": True}
