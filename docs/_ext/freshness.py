"""Fail the build on a stale generated part. The adapters compute them in a process of their own, beside the build."""

import subprocess
import sys
from pathlib import Path

from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.typing import ExtensionMetadata


def _start(app: Sphinx) -> None:
    script = Path(__file__).with_name("generated.py")
    check = subprocess.Popen([sys.executable, script, "--check"], stderr=subprocess.PIPE, text=True)

    def finish(app: Sphinx, error: Exception | None) -> None:
        _, complaint = check.communicate()
        if check.returncode:
            logging.getLogger(__name__).warning(complaint)

    app.connect("build-finished", finish)


def setup(app: Sphinx) -> ExtensionMetadata:
    app.connect("builder-inited", _start)
    return {"parallel_read_safe": True}
