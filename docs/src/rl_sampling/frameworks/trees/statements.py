"""Reduce a file to the statements that bear on sampling. None of its text is kept, but for names."""

import ast
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trees import effects, syntax
from rl_sampling.frameworks.trees.effects import Context, Effect
from rl_sampling.frameworks.trees.files import TreeFile
from rl_sampling.frameworks.trees.known import ANY, NAMES, UNREAD, VALIDATION, Statement
from rl_sampling.frameworks.trees.rules import Rule
from rl_sampling.read.python.source import parse

_VALIDATION_FUNCTION = re.compile(r"(^|\.)_?(validate|validation|evaluate)$")
_VALIDATION_BRANCH = re.compile(r"; if (\w*validate|\S*\(\Wvalidate\W, False\))(;|$)")


def reduce(source: TreeFile, parts: Mapping[str, str]) -> list[Statement]:
    """List a file's statements in order, each with those of `parts` whose pattern fits its place."""
    if not source.name.endswith(".py"):
        return _of_settings(source)
    try:
        return list(_numbered(_Python(source, parts).statements()))
    except (Unreadable, RecursionError):
        return [Statement(source.digest, source.name, "", UNREAD, ANY, _parts_at(f"{source.name} . ", parts), 1)]


def _of_settings(source: TreeFile) -> list[Statement]:
    """A config's settings only place the tree. A launch that inherits them reads them itself, and finds any fault."""
    try:
        lines = [line for rule in source.rules for line in rule.lines(source.data, source.name)]
    except Unreadable:
        return []
    return [Statement(syntax.digest(Path(source.name).name, line), source.name) for line in lines]


def _parts_at(place: str, parts: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(name for name, pattern in parts.items() if re.search(pattern, place))


def _numbered(statements: Iterable[Statement]) -> Iterator[Statement]:
    """Tell a second use of the temperature from the first, since dividing by it twice is not dividing once."""
    seen: Counter[tuple[str, str]] = Counter()
    for each in statements:
        repeats = seen[each.scope, each.digest] if (each.action, each.subject) == ("reads", "temperature") else 0
        seen[each.scope, each.digest] += 1
        yield each._replace(digest=syntax.digest(each.digest, repeats)) if repeats else each


class _Python:
    def __init__(self, source: TreeFile, parts: Mapping[str, str]) -> None:
        self.source, self.parts = source, parts
        self.text = source.data.decode(errors="replace")
        self.patterns = [re.compile(rule.match) for rule in source.rules if rule.match]
        self.is_listed = cache(lambda name: any(pattern.search(name) for pattern in self.patterns))

    def statements(self) -> Iterator[Statement]:
        """Look only at the statements that have a line with some word of sampling."""
        patterns = (effects.WORDS, *(pattern.pattern for pattern in self.patterns))
        hits = sorted({line for pattern in patterns for line in _lines_with(pattern, self.text)})
        has_symbols = any(rule.symbols for rule in self.source.rules)

        def enters(node: Any) -> bool:
            return has_symbols or not hasattr(node, "lineno") or _has_one_of(hits, node)

        if hits or has_symbols:
            for located in syntax.walk(parse(self.source.data, Path(self.source.name)).body, enters):
                yield from self._of_statement(located)

    def _of_statement(self, located: syntax.Located) -> Iterator[Statement]:
        node, scope, rules = syntax.bare(located.node), located.scope, self.source.rules
        code = syntax.one_line(node)
        if any(rule.ignores(code) for rule in rules):
            return
        conditions = [(each.block, each.node.test) for each in located.around if isinstance(each.node, ast.If)]
        functions = [each.node for each in located.around if isinstance(each.node, syntax.DEFINITIONS)]
        steps = (f"{'if' if block == 'body' else 'unless'} {_spelt(test)}" for block, test in conditions)
        place = "; ".join([f"{self.source.name} .{scope} ", *steps])
        only_validates = bool(_VALIDATION_FUNCTION.search(scope))
        context = Context(
            is_listed=self.is_listed,
            validates=only_validates or bool(_VALIDATION_BRANCH.search(place)),
            has_temperature=lambda: bool(functions) and _has_one_of(self._with_temperature, functions[-1]),
            request_classes=self._request_classes,
        )
        found = effects.effects(node, code, context) or _as_listed(node, code, scope, rules)
        if not found:
            return
        parts = _parts_at(place, self.parts) + ((VALIDATION,) if context.validates else ())
        # Neither the file nor the class counts, since forks copy a rollout or a trainer and rename it. Nor do the
        # branches of a validation, which forks repeat for each kind of task.
        where = syntax.digest(scope.rpartition(".")[2], [] if only_validates else conditions)
        for action, subject, line, shape in found:
            yield Statement(syntax.digest(where, subject, shape), self.source.name, scope, action, subject, parts, line)

    @cached_property
    def _with_temperature(self) -> list[int]:
        return _lines_with("temperature", self.text)

    @cached_property
    def _request_classes(self) -> list[str]:
        """Many projects have a `GenerationConfig` of their own, which is no request."""
        is_transformers = re.search(r"transformers[\w.]*(\.| import (\([^)]*|.*))GenerationConfig", self.text)
        return ["SamplingParams", "GenerationConfig"] if is_transformers else ["SamplingParams"]


def _as_listed(node: Any, code: str, scope: str, rules: Sequence[Rule]) -> list[Effect]:
    """Take a statement whole, if a rule asks for it by more than one name."""
    is_named_only = isinstance(node, (*syntax.DEFINITIONS, ast.Import, ast.ImportFrom, ast.Raise))
    for rule in () if is_named_only else rules:
        if rule.counts(code, scope):
            match = rule.match and re.search(rule.match, code)
            words = re.findall(r"\w+", match[0]) if match else []
            # A sampling value's name that had no effect is in a message or an annotation.
            subject = words[-1] if words and words[-1] not in NAMES else ""
            return [Effect("reads", subject, getattr(node, "lineno", 0), (node,))]
    return []


def _lines_with(pattern: str, text: str) -> list[int]:
    """List the numbers of the lines in which a pattern starts."""
    lines, line, at = [], 1, 0
    for match in re.finditer(f"(?:{pattern}).*", text):
        line += text.count("\n", at, match.start())
        at = match.start()
        lines.append(line)
    return lines


def _has_one_of(lines: Sequence[int], node: Any) -> bool:
    index = bisect_left(lines, node.lineno)
    return index < len(lines) and lines[index] <= node.end_lineno


_spelt = lru_cache(syntax.one_line)
