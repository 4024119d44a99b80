"""The addresses of the repository and of its published site, which both follow from one setting."""

import json
import os
import re

#: The environment variable that names the repository on GitHub, as OWNER/NAME.
SETTING = "RL_SAMPLING_REPOSITORY"


def repository() -> str | None:
    """OWNER/NAME from the setting, or else that of the GitHub address from which pip installed this package."""
    return os.environ.get(SETTING) or _installed_from()


def site() -> str:
    """The published site's address, with its final slash. It is empty while the repository is unknown."""
    if not (known := repository()):
        return ""
    owner, _, name = known.partition("/")
    host = f"{owner.lower()}.github.io"
    return f"https://{host}/" if name.lower() == host else f"https://{host}/{name}/"


def link(doc: str) -> str:
    """A page's address, such as `design-docs/trl.html#grpo-paths`, in full wherever the site's is known."""
    return site() + doc


def _installed_from() -> str | None:
    from importlib.metadata import distributions

    for installed in distributions(name="rl-sampling"):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if match := re.search(r"\bgithub\.com/([\w-]+/[\w.-]+?)(\.git)?(/|$)", origin.get("url", "")):
            return match[1]
    return None
