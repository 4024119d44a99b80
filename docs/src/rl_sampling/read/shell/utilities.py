"""The programs of which it is known that they start nothing: what they print, and which files they write."""

import os
import re
from collections.abc import Sequence

from rl_sampling.read.kinds import start_of
from rl_sampling.read.shell import printing
from rl_sampling.read.shell.disk import Disk
from rl_sampling.read.shell.state import State, Status
from rl_sampling.read.shell.words import HOLE, Place, Text, Value, after, not_followed, output_of, spelled

#: These write no file but their output. The first take no input either.
_QUIET = """
echo printf pwd dirname basename realpath readlink seq date hostname nproc mktemp whoami which id uname ls mkdir rm
rmdir touch chmod chown sleep pkill pgrep killall ps df du free stat file tree lscpu nvidia-smi npu-smi rocm-smi expr
printenv module ml scontrol squeue sinfo scancel sacct apt apt-get yum dnf shellcheck diff cmp md5sum sha256sum
"""
_FILTERS = "grep egrep rg head tail wc sort uniq cut tr jq bc envsubst column paste less more"
#: These edit their files with `-i`.
_EDITORS = ("sed", "yq", "awk", "gawk")
_COPIERS = ("cp", "mv", "ln", "rsync", "install")
_READERS = frozenset([*_FILTERS.split(), *_EDITORS, "cat", "tee"])
UTILITIES = frozenset([*_QUIET.split(), *_READERS, *_COPIERS, "git", "patch", "tar", "unzip"])
_ONE_WORD = re.compile(
    r"date( -u)? \+[^ ]*|hostname( -[sf])?|(nproc|mktemp|whoami|which|pwd|dirname|basename|realpath|expr|bc)\b.*|wc -l"
)
#: How grep is asked to drop a file's comments.
_NO_COMMENTS = re.compile(r"-v \^(( |\\s|\[\[:space:\]\])\*)?#")
_IN_PLACE = re.compile(r"-[a-zA-Z]*i|--in-?place")
_CHANGING_GIT = re.compile("apply|am|checkout|switch|pull|merge|rebase|reset|restore|revert|stash|cherry-pick")
#: An archive that is unpacked where the script stands is taken to hold data, unless its name says otherwise.
_OF_CODE = re.compile("code|src|conf|patch|script")
#: With arguments like these, a utility may start another program or write a file that it names.
_ESCAPES = {
    **dict.fromkeys(["awk", "gawk"], r"system|print[^;}]*[>|]|getline"),
    "sed": r"[\s;/][gp]?[we] \S",
    "sort": r" -o| --output",
    "git": r" (bisect|foreach|--exec)\b",
}


def is_utility(command: Sequence[Value]) -> bool:
    name = os.path.basename(spelled(command[0]))
    is_escape = name in _ESCAPES and re.search(_ESCAPES[name], " ".join(map(spelled, command))[:2000])
    return name in UTILITIES and not is_escape


class Utility:
    """One call of such a program."""

    def __init__(self, state: State, disk: Disk, command: Sequence[Value], place: Place) -> None:
        self._state, self._disk, self._place = state, disk, place
        self._name, self._arguments = os.path.basename(spelled(command[0])), command[1:]
        self._texts = [spelled(word) for word in command[1:]]
        self._options = [text for text in self._texts if text.startswith("-")]
        self._operands = [word for word in command[1:] if not spelled(word).startswith("-")]

    def run(self) -> Status:
        scope = self._state.scope
        if scope.output is not None:
            printed = self._printed()
            is_word = bool(_ONE_WORD.fullmatch(" ".join([self._name, *self._texts])))
            scope.write((output_of(self._place, is_word=is_word),) if printed is None else printed)
        self._write()
        if self._name in _READERS and scope.input is not None:
            scope.input = (not_followed("input", self._place),)
        is_sure = self._name in ("echo", "pwd") or (self._name == "mkdir" and "-p" in self._texts)
        return True if is_sure else None

    def _printed(self) -> Value | None:
        match self._name:
            case "echo":
                return printing.echo(self._arguments, self._place)
            case "printf":
                return printing.printf(self._arguments, self._place)
            case "tee":
                return self._state.scope.input
            case "cat" if len(self._operands) == len(self._arguments):
                return self._text(self._operands)
            case "grep" | "egrep" if _NO_COMMENTS.fullmatch(" ".join(self._texts[:2])) and not self._options[1:]:
                text = self._text(self._operands[1:2]) if not self._operands[2:] else None
                return printing.without(self._texts[1].replace("[[:space:]]", r"\s"), text)
            case "sed" if not self._is_in_place:
                return self._edited(self._text(self._edited_files))
        line = printing.line([self._name, *self._texts], self._state.scope.folder)
        return None if line is None else (Text(f"{line}\n", self._place),)

    def _text(self, files: Sequence[Value]) -> Value | None:
        texts = [self._disk.text(file) for file in files] or [self._state.scope.input]
        return None if None in texts else tuple(piece for text in texts for piece in text or ())

    @property
    def _is_in_place(self) -> bool:
        return any(_IN_PLACE.match(text) for text in self._texts)

    @property
    def _edited_files(self) -> list[Value]:
        return self._operands[max(self._texts.count("-e"), 1) :]

    def _edited(self, text: Value | None) -> Value | None:
        """Apply sed's program, unless an option changes what that means."""
        options = self._options
        if text is None or not all(re.fullmatch(r"-[eEr]|-i[.\w]*|--in-place", each) for each in options):
            return None
        program = ";".join(map(spelled, self._operands[: max(options.count("-e"), 1)]))
        return printing.sed(program, self._state.charged(text), is_extended="-E" in options or "-r" in options)

    def _write(self) -> None:
        if self._name in _EDITORS and self._is_in_place:
            self._edit()
        elif self._name == "tee":
            for file in self._operands:
                self._disk.write(file, self._place, None if "-a" in self._texts else self._state.scope.input)
        elif self._name in _COPIERS and self._operands[1:]:
            self._copy()
        elif self._name == "patch" or (self._name == "git" and any(map(_CHANGING_GIT.fullmatch, self._texts))):
            self._patch()
        elif self._name == "unzip" or (self._name == "tar" and re.match(r"-?[a-z]*x", "".join(self._texts[:1]))):
            folder = self._option("-C", "-d", "--directory")
            if folder or _OF_CODE.search(" ".join(self._texts)):
                self._disk.write_below(folder or (Text(".", self._place),), self._place)

    def _edit(self) -> None:
        for file in self._edited_files:
            text = self._disk.text(file) if self._name == "sed" else None
            self._disk.write(file, self._place, self._edited(text), is_any=True)

    def _copy(self) -> None:
        folder = self._option("-t", "--target-directory")
        *originals, target = [*self._operands, folder] if folder else self._operands
        is_deep = self._name != "install" and any(re.match(r"-[a-z]*[rRa]|--rec", text) for text in self._texts)
        may_skip = any(re.match(r"-[a-z]*[nui]|--(no-clobber|update|ignore)", text) for text in self._texts)
        for original in originals:
            name = spelled(original)
            inside = (*target, Text(f"/{os.path.basename(name)}", self._place))
            is_folder = os.path.isdir(self._disk.path(spelled(target)).replace(HOLE, "_"))
            for each in [inside] if is_folder else [target, inside]:
                self._disk.copy(original, each, self._place)
                if may_skip:
                    self._disk.write(each, self._place)
                is_tree = is_deep or os.path.isdir(self._disk.path(name).replace(HOLE, "_"))
                if is_tree and HOLE not in spelled(each).rstrip("/.").rpartition("/")[2]:
                    self._disk.write_below(each, self._place, original)

    def _patch(self) -> None:
        """Note the files that a patch on this disk names, or else any in the folder."""
        folder = self._option("-C", "-d", "--directory") or (Text(".", self._place),)
        if "-b" in self._texts and self._name == "git":  # a new branch, with the same files
            return
        files = filter(None, map(self._disk.located, map(spelled, self._operands)))
        text = "".join(start_of(file).decode(errors="replace") for file in files)
        names = re.findall(r"(?m)^\+\+\+ (?:b/)?([^\s\0]+)", text + spelled(self._state.scope.input or ()))
        for name in names:
            self._disk.write((*folder, Text(f"/{name}", self._place)), self._place)
        if self._name == "patch":
            for file in self._operands[:1]:
                self._disk.write(file, self._place, is_any=True)
        if not names:
            self._disk.write_below(folder, self._place)

    def _option(self, *names: str) -> Value | None:
        for at, text in enumerate(self._texts):
            name, equals, _ = text.partition("=")
            if name in names and (equals or self._arguments[at + 1 :]):
                return after(self._arguments[at], len(name) + 1) if equals else self._arguments[at + 1]
        return None
