"""The addresses of the repository and of its published site, which both follow from one setting."""

import json
import os
import re
import sys
from pathlib import Path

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
    """Read pip's record of the address. Importing `importlib.metadata` for it would add a tenth to a check's time."""
    for folder in sys.path:
        for record in Path(folder).glob("rl_sampling-*.dist-info/direct_url.json"):
            address = json.loads(record.read_bytes()).get("url", "")
            if match := re.search(r"\bgithub\.com/([\w-]+/[\w.-]+?)(\.git)?(/|$)", address):
                return match[1]
    return None
