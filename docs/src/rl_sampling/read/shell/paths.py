"""The few commands whose output is worked out: those with which a script finds its own folder and its config."""

import os
import re
from pathlib import Path


def printed(commands: list[list[str]], folder: str) -> str | None:
    """What a command or a pipeline prints, or None."""
    match [[word for word in command if word != "--"] for command in commands]:
        case [["pwd"] | ["pwd", "-P"]]:
            return folder
        case [["dirname", path]]:
            return str(Path(path).parent)
        case [["basename", path, *suffix]] if len(suffix) < 2 and not path.startswith("-"):
            return Path(path).name.removesuffix("".join(suffix))
        case [["realpath", path] | ["readlink", "-f", path]]:
            return os.path.realpath(Path(folder, path))
        case [["git", "rev-parse", "--show-toplevel"]]:
            return _repository(Path(folder))
        case [["git", "-C", path, "rev-parse", "--show-toplevel"]]:
            return _repository(Path(folder, path))
        case [["echo", path], ["sed", edit]] if "/" in path:  # a test script names its recipe so
            plain = re.fullmatch(r"s#([\w/-]+)#([\w/-]*)#", edit)
            return plain and path.replace(plain[1], plain[2], 1)
    return None


def _repository(folder: Path) -> str | None:
    return next((str(above) for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def entered(folder: str | None, name: str | None) -> str | None:
    """Where `cd` leads."""
    if name in (None, "-") or not (folder or os.path.isabs(name)):
        return None
    return joined(folder, name)


def joined(folder: str | None, name: str) -> str:
    return os.path.normpath(Path(folder or "", name))


def written_by(command: list[str]) -> list[str]:
    """The files that a command is sure to write to, apart from its redirections."""
    match command:
        case ["cp" | "mv" | "ln" | "rsync", *_, last]:
            return [last]
        case ["tee", *files]:
            return files
        case ["sed" | "yq" | "perl", *rest] if any(re.match(r"-[a-zA-Z]*i|--in-?place", word) for word in rest):
            return rest
    return []


def located(name: str, folder: str | None, script: Path) -> Path | None:
    """The file that a script means by a name.

    Nothing says where a script is started. So a name that is not found from the working directory is looked for from
    the script's own folder, and then from each folder above it.
    """
    path = Path(joined(folder, name))
    relative = [path.relative_to(Path.cwd())] if path.is_relative_to(Path.cwd()) else []
    tries = [path, *(above / own for own in (*relative, Path(name)) for above in script.absolute().parents)]
    found = next(filter(os.path.isfile, tries), None)
    return found and (found.relative_to(Path.cwd()) if found.is_relative_to(Path.cwd()) else found)
