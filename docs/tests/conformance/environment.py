"""Install what a probe needs beside the system's own package, from ``environments/<system>.toml``.

``install`` is installed with its dependencies, and ``no_deps`` without. ``python`` names the Python whose wheel of the
system's package to take, where it has none for ours. ``only_read`` says why a release cannot be run.

Each ``[releases."FIRST..LAST"]`` table that holds the version is laid over the top level, and for ``--latest`` so is
``[latest]``. A package that is named again replaces its earlier entry. All environments share one torch.
"""

import fcntl
import hashlib
import json
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

TORCH = "2.13.0"
HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[2] / ".nox" / "conformance-systems"
PIP = [sys.executable, "-m", "pip"]
UV = [sys.executable, "-m", "uv", "--quiet"]


class Needs(NamedTuple):
    install: list[str]
    no_deps: list[str]
    python: str
    only_read: str


def needs(system: str, version: str, *, latest: bool = False) -> Needs:
    """Return what one release needs."""
    top = tomllib.loads((HERE / "environments" / f"{system}.toml").read_text(encoding="utf-8"))
    tables = [top, *(table for span, table in top.get("releases", {}).items() if holds(span, version))]
    if latest:
        tables.append(top.get("latest", {}))

    def packages(key: str) -> list[str]:
        entries = (entry for table in tables for entry in table.get(key, []))
        return sorted({canonicalize_name(Requirement(entry).name): entry for entry in entries}.values())

    def text(key: str) -> str:
        return next((table[key] for table in reversed(tables) if key in table), "")

    return Needs(packages("install"), packages("no_deps"), text("python"), text("only_read"))


def holds(span: str, version: str) -> bool:
    """Whether ``version`` is ``span``, or lies in ``FIRST..LAST``, of which either may be left out."""
    if ".." not in span:
        return span == version
    first, last = span.split("..")
    try:
        number = Version(version)
    except InvalidVersion:  # a commit, which is later than every release
        return not last
    return (not first or Version(first) <= number) and (not last or number <= Version(last))


def interpreter(system: str, wanted: Needs) -> Path:
    """Return the Python of an environment with these packages. Releases with the same needs share it."""
    torch = cached("torch", TORCH, _install_torch)

    def install(folder: Path) -> None:
        subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
        (site_packages,) = folder.glob("lib/python*/site-packages")
        (site_packages / "shared-torch.pth").write_text(f"{torch}\n", encoding="utf-8")
        # Without this, any package that depends on torch would bring in a CUDA build.
        overrides = folder / "overrides.txt"
        overrides.write_text('torch; sys_platform == "never"\n', encoding="utf-8")
        command = [*UV, "pip", "install", "--python", folder / "bin" / "python"]
        if wanted.install:
            subprocess.run([*command, "--overrides", overrides, *wanted.install], check=True)
        if wanted.no_deps:
            subprocess.run([*command, "--no-deps", *wanted.no_deps], check=True)

    contents = [wanted.install, wanted.no_deps, str(torch)]
    digest = hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:8]
    return cached(f"{system}-needs-{digest}", contents, install) / "bin" / "python"


def cached(name: str, contents: object, install: Callable[[Path], None]) -> Path:
    """Return the folder ``name``, which ``install`` fills again only if ``contents`` or this Python has changed."""
    folder = CACHE.resolve() / name
    stamp = folder / "contents.json"
    wanted = json.dumps([sys.version, contents])
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
            print(f"Installing {name}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            stamp.write_text(wanted, encoding="utf-8")
    return folder


def _install_torch(folder: Path) -> None:
    # pip, not uv: pip's own index settings are what selects a CPU build.
    subprocess.run([*PIP, "install", "--quiet", "--no-compile", "--target", folder, f"torch=={TORCH}"], check=True)
