"""Reduce a file to the statements that bear on sampling. None of its text is kept, but for names."""

import ast
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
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

_MESSAGE = re.compile(r"(p?print|logger\.\w+|logging\.\w+|warnings\.warn)\(|(raise|from|import) ")
_VALIDATION_FUNCTION = re.compile(r"(^|\.)_?(validate|validation|evaluate)(\.|$)")
_ASKS_TO_VALIDATE = r"\S*\b((is_)?validat(e|ion)|val_(temperature|top_[pk]))\b([^ ;]*|\W, (False|None)\))"
#: A branch for a validation's request, or for a greedy one. Code that sends training there is a change of its own.
_VALIDATION_BRANCH = re.compile(rf"; if ([^;]* and )?(not do_sample|{_ASKS_TO_VALIDATE})(;|$| and )")
#: A call of the validation, or a request for a greedy one.
_VALIDATION_STATEMENT = re.compile(r"\b_validate\(|^(?=.*\bvalidate\W: True).*\bdo_sample\W: False")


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
        self.text = b"\n".join(source.data.splitlines()).decode("utf-8-sig", errors="replace")
        self.patterns = [re.compile(rule.match) for rule in source.rules if rule.match]
        self.is_listed = cache(lambda name: any(pattern.search(name) for pattern in self.patterns))

    def statements(self) -> Iterator[Statement]:
        """Look only at the statements that have a line with some word of sampling."""
        # One search for each word is several times as quick as one for any of them.
        patterns = [
            *(word for word in effects.WORDS if word.partition("\\")[0] in self.text),
            *(each.pattern for each in self.patterns),
        ]
        hits = sorted({line for pattern in patterns for line in _lines_with(pattern, self.text)})
        has_symbols = any(rule.symbols for rule in self.source.rules)

        def enters(node: Any) -> bool:
            return has_symbols or _has_one_of(hits, node)

        if hits or has_symbols:
            for located in syntax.walk(self._parsed(None if has_symbols else hits).body, enters):
                if has_symbols or _has_one_of(hits, located.node, end=_end_of_header(located.node)):
                    yield from self._of_statement(located)

    def _parsed(self, hits: Sequence[int] | None) -> ast.Module:
        """Parse the file, if it can be done without the functions that have none of these lines."""
        path = Path(self.source.name)
        if hits:
            with suppress(Unreadable):  # a line that continues further left than its `def` cuts a function in two
                return parse(syntax.hollowed(self.text, hits), path)
        return parse(self.source.data, path)

    def _of_statement(self, located: syntax.Located) -> Iterator[Statement]:
        node, scope, rules = syntax.bare(located.node), located.scope, self.source.rules
        start = self._lines[node.lineno - 1][node.col_offset :] if hasattr(node, "lineno") else ""
        if _MESSAGE.match(start) or any(rule.ignores(start) for rule in rules):
            return
        conditions = [(each.block, each.node.test) for each in located.around if isinstance(each.node, ast.If)]
        functions = [each.node for each in located.around if isinstance(each.node, syntax.DEFINITIONS)]
        steps = (f"{'if' if block == 'body' else 'unless'} {_spelt(test)}" for block, test in conditions)
        place = "; ".join([f"{self.source.name} .{scope} ", *steps])
        only_validates = bool(_VALIDATION_FUNCTION.search(scope))
        branch = _VALIDATION_BRANCH.search(place)
        source = (
            "".join(self._lines[node.lineno - 1 : _end_of_header(located.node) or node.end_lineno]) if start else ""
        )
        context = Context(
            is_listed=self.is_listed,
            validates=only_validates or bool(branch or _VALIDATION_STATEMENT.search(source)),
            is_greedy=bool(branch) and "not do_sample" in place,
            has_temperature=lambda: bool(functions) and _has_one_of(self._with_temperature, functions[-1]),
            request_classes=self._request_classes,
            parameters=_parameters(functions[-1]) if functions else (),
        )
        found = effects.effects(node, context) or _as_listed(node, scope, rules)
        if not found:
            return
        parts = _parts_at(place, self.parts) + ((VALIDATION,) if context.validates else ())
        # Neither the file nor the class counts, since forks copy a rollout or a trainer and rename it. Nor do the
        # branches of a validation, which forks repeat for each kind of task.
        where = syntax.digest(scope.rpartition(".")[2], [] if only_validates else conditions)
        for action, subject, line, shape in found:
            yield Statement(syntax.digest(where, subject, shape), self.source.name, scope, action, subject, parts, line)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _with_temperature(self) -> list[int]:
        return _lines_with("temperature", self.text)

    @cached_property
    def _request_classes(self) -> list[str]:
        """Many projects have a `GenerationConfig` of their own, which is no request."""
        is_transformers = re.search(r"transformers[\w.]*(\.| import (\([^)]*|.*))GenerationConfig", self.text)
        return ["SamplingParams", "GenerationConfig"] if is_transformers else ["SamplingParams"]


def _parameters(definition: Any) -> list[str]:
    declared = ast.iter_child_nodes(definition.args) if hasattr(definition, "args") else ()
    return [each.arg for each in declared if isinstance(each, ast.arg)]


def _as_listed(node: Any, scope: str, rules: Sequence[Rule]) -> list[Effect]:
    """Take a statement whole, if a rule asks for it by more than one name."""
    if not rules or isinstance(node, syntax.DEFINITIONS):
        return []
    code = syntax.one_line(node)
    for rule in rules:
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
    for match in re.finditer(pattern, text):
        line += text.count("\n", at, match.start())
        at = match.start()
        lines.append(line)
    return lines


def _has_one_of(lines: Sequence[int], node: Any, end: int = 0) -> bool:
    """Whether one of the lines lies in a node, or in its part up to `end`. A `case` has no lines, so it may."""
    if not hasattr(node, "lineno"):
        return True
    index = bisect_left(lines, node.lineno)
    return index < len(lines) and lines[index] <= (end or node.end_lineno)


def _end_of_header(node: Any) -> int:
    """Give the last line before a statement's block. One with no block has none."""
    body = getattr(node, "body", None)
    return max(body[0].lineno - 1, getattr(node, "lineno", 0)) if body else 0


_spelt = lru_cache(syntax.one_line)
