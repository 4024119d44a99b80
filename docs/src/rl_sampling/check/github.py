"""Findings as GitHub's workflow commands, which a pull request shows beside the lines that they are about."""

import os
from collections.abc import Iterable, Iterator

from rl_sampling.addresses import link
from rl_sampling.check.result import Described, Result
from rl_sampling.read.document import COMMAND_LINE
from rl_sampling.terminal import printable


def annotations(results: Iterable[Result], errors: Iterable[str]) -> Iterator[str]:
    """Give an error for each real finding and each unreadable file, then a warning for what is unchecked.

    GitHub shows only the first few of a step's annotations, so a line that many launches share gets one.
    """
    findings = sorted((each for result in results for each in result.findings), key=_is_unchecked)
    yield from dict.fromkeys(map(_annotation, findings))
    yield from (f"::error::{_escaped(error)}" for error in errors)


def _is_unchecked(finding: Described) -> bool:
    return finding.verdict == "unchecked"


def _annotation(finding: Described) -> str:
    properties: dict[str, object] = {}
    if finding.file and finding.file != COMMAND_LINE:
        properties = {"file": os.path.relpath(finding.file), "line": finding.line}
    properties["title"] = f"{finding.verdict} [{finding.id}] {finding.key}".rstrip()
    listed = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items() if value)
    lines = (finding.message, f"Fix: {finding.fix}", f"See {link(finding.doc)}")
    return f"::{'warning' if _is_unchecked(finding) else 'error'} {listed}::{'%0A'.join(map(_escaped, lines))}"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _escaped(text).replace(":", "%3A").replace(",", "%2C")
