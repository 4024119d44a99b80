"""Build one isolated environment for each system and version, from ``environments/<system>.toml``.

``install`` is installed with its dependencies, ``no_deps`` and the system's own package without.
``python`` names the Python whose wheel of the system's package to take, where it has none for ours.
A ``[version."X"]`` or ``[latest]`` table replaces those keys. All environments share one torch.
"""

import fcntl
import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

TORCH = "2.13.0"
HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE.parents[2] / ".nox" / "conformance-systems"
PIP = [sys.executable, "-m", "pip"]
UV = [sys.executable, "-m", "uv", "--quiet"]


def requirements(system: str, version: str | None) -> dict:
    """Return what to install for a pinned version, or for the newest release if ``version`` is None."""
    table = tomllib.loads((HERE / "environments" / f"{system}.toml").read_text(encoding="utf-8"))
    table |= table.get("latest", {}) if version is None else table.get("version", {}).get(version, {})
    return {"install": table.get("install", []), "no_deps": table.get("no_deps", []), "python": table.get("python")}


def newest(package: str, needs: dict) -> str:
    """Return the version of a package's newest release, even one that has dropped this Python."""
    command = [*PIP, "index", "versions", "--ignore-requires-python", *_for_python(needs), package]
    listing = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return re.search(r"\((.+?)\)", listing)[1]


def build(name: str, package: str | None, needs: dict) -> Path:
    """Return the interpreter of the environment ``name``, which is rebuilt only if its requirements changed."""
    torch = _cached("torch", TORCH, _install_torch)

    def install(folder: Path) -> None:
        subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
        (site_packages,) = folder.glob("lib/python*/site-packages")
        (site_packages / "shared-torch.pth").write_text(f"{torch}\n", encoding="utf-8")
        # Without this, any package that depends on torch would bring in a CUDA build.
        overrides = folder / "overrides.txt"
        overrides.write_text('torch; sys_platform == "never"\n', encoding="utf-8")
        command = [*UV, "pip", "install", "--python", folder / "bin" / "python"]
        if needs["install"]:
            subprocess.run([*command, "--overrides", overrides, *needs["install"]], check=True)
        if needs["no_deps"]:
            subprocess.run([*command, "--no-deps", *needs["no_deps"]], check=True)
        if package:
            subprocess.run([*command, "--no-deps", *_for_python(needs), package], check=True)

    return _cached(name, [package, needs, str(torch)], install) / "bin" / "python"


def _for_python(needs: dict) -> list[str]:
    return ["--python-version", needs["python"]] if needs["python"] else []


def _install_torch(folder: Path) -> None:
    # pip, not uv: pip's own index settings are what selects a CPU build.
    subprocess.run([*PIP, "install", "--quiet", "--no-compile", "--target", folder, f"torch=={TORCH}"], check=True)


def _cached(name: str, contents: object, install: Callable[[Path], None]) -> Path:
    folder = ENVIRONMENTS / name
    stamp = folder / "contents.json"
    wanted = json.dumps([sys.version, contents])
    ENVIRONMENTS.mkdir(parents=True, exist_ok=True)
    with (ENVIRONMENTS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text(encoding="utf-8") != wanted:
            print(f"Installing {name}", flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            stamp.write_text(wanted, encoding="utf-8")
    return folder
