"""Build the probes' environments under ``.nox``, and keep them between runs. All of them share one torch."""

import fcntl
import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from conformance.environment import Needs

TORCH = "2.13.0"
CACHE = Path(__file__).resolve().parents[3] / ".nox" / "conformance-systems"
PIP = [sys.executable, "-m", "pip"]
UV = [sys.executable, "-m", "uv", "--quiet"]


def interpreter(name: str, wanted: Needs) -> Path:
    """Return the Python of an environment with these packages. Equal names and needs share one."""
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
    return cached(f"{name}-needs-{digest}", contents, install) / "bin" / "python"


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
