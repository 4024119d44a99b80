"""Hold each YAML block, and each shell block that sets values, to the verdict that its page claims.

A claim is a comment before the block: `<!-- check: VERDICT TARGET [over FILE] [more arguments] -->`.

TARGET may end in a span of releases, and is then checked at both ends. On a framework's page, a block's first claim
names no release: it is held to all those for which the block is shown.
"""

import contextlib
import io
import json
import re
import shlex
from collections.abc import Iterator
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import console
import pages
import rl_sampling
import scopes
from rl_sampling.frameworks.target import Target

#: Where a claim's FILE is.
EXAMPLES = Path(__file__).parents[1] / "guides" / "examples"
_CLAIM = re.compile(r"[\s>]*<!-- check: (.+) -->")
_FORM = re.compile(r"(?P<verdict>\w+) (?P<target>\S+)(?: over (?P<base>\S+))?(?P<arguments>.*)")
_YAML, _SHELL = {"yaml", "yml"}, {"sh", "bash", "shell", "zsh"}
_OVERRIDE = re.compile(r"(\+\+?|~)?[a-z_][\w.]*=|~[a-z_][\w.]*$")
_SAMPLING = re.compile(r"temperature|top[_-][pk]|min[_-]p|repetition[_-]penalty|generation[_-]kwargs")
_PROGRAM = re.compile(r"[\w./$][\w./${}-]*")
_VARIABLE = re.compile(r"[A-Z_][A-Z\d_]*=")


class Unfounded(Exception):
    """A block does not do what its page says."""


class Claim(NamedTuple):
    line: int
    words: str
    block: pages.Block
    #: The releases for which the page shows the block, if it is about a framework.
    scope: scopes.Scope | None


def find(text: str) -> list[Claim]:
    lines = text.splitlines()
    return [
        Claim(line, words, block, scopes.around(scopes.find(text), block.start))
        for block in pages.blocks(text)
        for line, words in _above(block, lines)
    ]


def unchecked(text: str) -> Iterator[tuple[int, str]]:
    """Blocks that need a claim and have none, claims without a block, and shell blocks that cannot be pasted."""
    claims = find(text)
    for block in pages.blocks(text):
        first = min((claim for claim in claims if claim.block == block), default=None)
        if first and first.scope and "@" in first.words:
            yield (
                first.line,
                "the first claim must hold for every release that sees its block; name none, or limit the block",
            )
        if (block.language in _YAML or _sets_values(block)) and first is None:
            yield block.start, "this block has no claim; write <!-- check: VERDICT TARGET --> before it"
        for command in _commands(block):
            program = next((word for word in command if not _VARIABLE.match(word)), None)
            if program and not _PROGRAM.fullmatch(program):
                yield block.start, f"{program} is not a whole command"
    for number, line in enumerate(pages.prose(text).splitlines(), 1):
        if _CLAIM.match(line) and all(claim.line != number for claim in claims):
            yield number, "no code block follows this claim"


def verify(claim: Claim, *, between: bool = False) -> None:
    """Run the checker on the block, in the working directory. `between` adds the releases between the two ends."""
    if claim.words == "syntax" and claim.block.language in _YAML:
        if any(map(_SAMPLING.fullmatch, _keys(yaml.safe_load(claim.block.text)))):
            raise Unfounded("this block sets a sampling value, so claim its verdict")
        return
    if not (form := _FORM.fullmatch(claim.words)):
        raise Unfounded("write a claim as VERDICT TARGET [over FILE] [more arguments]")
    base = EXAMPLES / form["base"] if form["base"] else None
    if claim.block.language in _YAML:
        inputs = [_save(claim.block.text, base)]
    elif overrides := _overrides(claim.block, flags=form["target"].startswith("trl")):
        inputs = [str(base), *overrides] if base else overrides
    else:
        raise Unfounded("this block sets no value")
    more = [str(EXAMPLES / word) if (EXAMPLES / word).exists() else word for word in shlex.split(form["arguments"])]
    for target in _targets(form["target"], claim.scope, between=between):
        _require(form["verdict"], ["--target", target, *inputs, *more])


def _targets(claimed: str, scope: scopes.Scope | None, *, between: bool) -> list[str]:
    """Return the claimed target at both ends of each run of its releases."""
    target = Target.parse(claimed)
    if target.is_span:
        versions = target.span
    elif scope and not target.version:
        versions = scope.versions
    else:
        return [claimed]
    table = scopes.table_of(target.framework)
    groups = table.ranges() if between else [list(map(table, table.VERSIONS))]
    runs = [
        list(run) for group in groups for held, run in groupby(group, lambda each: each.version in versions) if held
    ]
    ends = dict.fromkeys(release.version for run in runs for release in (run[0], run[-1]))
    return [str(target._replace(version=version)) for version in ends]


def _require(verdict: str, arguments: list[str]) -> None:
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()) as errors:
        console.rl_sampling(["check", "--format", "json", *arguments])
    if errors.getvalue():
        raise Unfounded(errors.getvalue())
    for config in json.loads(output.getvalue())["configs"]:
        if config["verdict"] != verdict:
            reasons = " ".join(finding["message"] for finding in config["findings"])
            raise Unfounded(f"the verdict on {config['target']} is {config['verdict']}. {reasons}")


def _above(block: pages.Block, lines: list[str]) -> Iterator[tuple[int, str]]:
    for number in range(block.start - 1, 0, -1):
        if claim := _CLAIM.fullmatch(lines[number - 1]):
            yield number, claim[1]
        elif lines[number - 1].strip("> "):
            return


def _commands(block: pages.Block) -> list[list[str]]:
    if block.language not in _SHELL:
        return []
    lines = console.HEREDOC.sub("", block.text).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


def _sets_values(block: pages.Block) -> bool:
    words = [word for command in _commands(block) for word in command]
    return any(_OVERRIDE.match(word) or (word.startswith("--") and _SAMPLING.match(word, 2)) for word in words)


def _overrides(block: pages.Block, *, flags: bool) -> list[str]:
    """The block's `key=value` words or, with `flags`, its `--key value` pairs in that form."""
    found = []
    for command in _commands(block):
        for word, following in pairwise([*command, "--"]):
            if _OVERRIDE.match(word):
                found.append(word)
            elif flags and word.startswith("--") and word != "--config":
                key, equals, value = word[2:].partition("=")
                if not equals:
                    value = "true" if following.startswith("--") else following
                found.append(f"{key.replace('-', '_')}={value}")
    return found


def _save(text: str, base: Path | None) -> str:
    """Write the block, merged over its base, as a config file."""
    own, inherited = yaml.safe_load(text), base.read_text(encoding="utf-8") if base else ""
    # The checker leaves alone a key that it does not know, so a misspelt one would pass.
    if unknown := set(_keys(own)) - _known_words() - set(re.findall(r"\w+", inherited)):
        raise Unfounded(f"neither the package nor the claim's file knows the key {min(unknown)}")
    file = Path("claimed.yaml")
    file.write_text(yaml.safe_dump(_merged(yaml.safe_load(inherited), own)) if base else text, encoding="utf-8")
    return str(file)


def _merged(base: Any, own: Any) -> Any:
    if isinstance(base, dict) and isinstance(own, dict):
        return base | {key: _merged(base.get(key), value) for key, value in own.items()}
    return own


def _keys(value: Any) -> Iterator[str]:
    for key, child in value.items() if isinstance(value, dict) else ():
        yield str(key)
        yield from _keys(child)


@cache
def _known_words() -> set[str]:
    files = [file for file in Path(rl_sampling.__file__).parent.rglob("*") if file.suffix in (".py", ".toml")]
    return {word for file in files for word in re.findall(r"\w+", file.read_text(encoding="utf-8"))}
