"""Follow a script's control flow: lists, pipelines, branches and loops."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import groupby, takewhile

from tree_sitter import Node

from rl_sampling.errors import Unreadable
from rl_sampling.read.shell import arithmetic, conditions
from rl_sampling.read.shell.expansion import Expander
from rl_sampling.read.shell.state import STATEMENT, State, Status
from rl_sampling.read.shell.syntax import field, parts
from rl_sampling.read.shell.words import Gap, Value, fields, known, spelled, uncounted


class Statements(ABC):
    state: State
    #: Expands the words of the source that is being followed.
    words: Expander
    #: The here-document that the statement being followed reads.
    input: Value | None = None

    @abstractmethod
    def simple(self, node: Node, trailing: Sequence[Node]) -> Status:
        """Follow a command, an assignment or a definition."""

    def block(self, nodes: Sequence[Node]) -> Status:
        status: Status = True
        for node in nodes:
            in_background = node.next_sibling and node.next_sibling.type == "&"
            with self.state.subshell() if in_background else nullcontext():
                status = self.run(node)
        return status

    def run(self, node: Node, trailing: Sequence[Node] = ()) -> Status:
        """Follow one statement. `trailing` holds the arguments that stand after a redirection."""
        if not self.state.reached:
            return None
        self.state.spend(STATEMENT)
        if node.type == "test_command":
            return conditions.test(self.words, node)
        self._require_syntax(node)
        children = parts(node)
        match node.type:
            case "compound_statement" if node.children[0].type == "((":
                number = self.words.number(node)
                return None if number is None else number != 0
            case "program" | "compound_statement" | "do_group" | "else_clause" | "variable_assignments":
                return self.block(children)
            case "negated_command":
                return conditions.negated(self.block(children))
            case "redirected_statement":
                return self._redirected(node)
            case "list":
                answer, rest = self.run(children[0]), partial(self.run, children[-1], trailing)
                if any(child.type == "&&" for child in node.children):
                    return self._branch(answer, children[0], rest, lambda: False)
                return self._branch(answer, children[0], lambda: True, rest)
            case "subshell":
                with self.state.subshell():
                    return self.block(children)
            case "pipeline":
                for child in children:
                    with self.state.subshell():
                        self.run(child, trailing if child == children[-1] else ())
            case "if_statement":
                return self._if([node, *(child for child in children if child.type.endswith("_clause"))])
            case "case_statement":
                return self._case(node, known(self.words.string(field(node, "value"))), children[1:])
            case "for_statement" | "c_style_for_statement" | "while_statement":
                with self.state.landing("break"):
                    follow = self._while if node.type == "while_statement" else self._for
                    follow(node)
            case _:
                return self.simple(node, trailing)
        return None

    def _require_syntax(self, node: Node) -> None:
        """Refuse a broken statement. An error deeper inside a word only makes that word unknown."""
        if not node.has_error:
            return
        last = node
        while last.children:
            last = last.children[-1]
        for part in (node, *node.children, last):
            if part.is_error or part.is_missing:
                file, line = self.words.source.place(part if part.is_error else part.parent or node)
                raise Unreadable(file, "cannot be parsed as Bash from here on; is a quote or a block left open?", line)

    def _branch(self, answer: Status, test: Node, yes: Callable[[], Status], no: Callable[[], Status]) -> Status:
        if answer is None and self.state.reached:
            return self.state.fork(self.words.gap(test, "decided by `{}`, which only running can tell"), yes, no)
        return yes() if answer else no()

    def _redirected(self, node: Node) -> Status:
        trailing, outer = [], self.input
        for redirect in node.children_by_field_name("redirect"):
            trailing += redirect.children_by_field_name("destination")[1:] + redirect.children_by_field_name("argument")
            if redirect.type == "heredoc_redirect" and not redirect.has_error:
                self.input = self.words.here_document(redirect)
            self._record_writes(redirect)
        body = node.child_by_field_name("body")
        status = self.run(body, trailing) if body else None
        self.input = outer
        return status

    def _record_writes(self, redirect: Node) -> None:
        """Keep the files that output goes to. A here-document holds the redirects that follow it."""
        for each in (redirect, *redirect.children_by_field_name("redirect")):
            target = each.child_by_field_name("destination")
            if target and re.match(r"1?>(?!&)", self.words.source.text(each)):
                self.state.write(spelled(self.words.string(target)), self.words.source.place(target))

    def _if(self, clauses: list[Node]) -> Status:
        if not clauses or clauses[0].type == "else_clause":
            return self.block(clauses)
        self._require_syntax(clauses[0])
        then = next(child.start_byte for child in clauses[0].children if child.type == "then")
        own = [child for child in parts(clauses[0]) if not child.type.endswith("_clause")]
        tests = [child for child in own if child.start_byte < then]
        body = partial(self.block, own[len(tests) :])
        return self._branch(self.block(tests), tests[-1], body, partial(self._if, clauses[1:]))

    def _case(self, node: Node, text: str | None, items: list[Node]) -> Status:
        for at, item in enumerate(items):
            head = takewhile(lambda child: child.type != ")", item.children)
            patterns = [list(nodes) for is_part, nodes in groupby(head, lambda child: child.is_named) if is_part]
            answer = conditions.any_of(conditions.matches(self.words, text, pattern) for pattern in patterns)
            if answer is not False:
                others = partial(self._case, node, text, items[at + 1 :])
                return self._branch(answer, field(node, "value"), partial(self._case_body, item), others)
        return True

    def _case_body(self, item: Node) -> Status:
        status = self.block(parts(item)[len(item.children_by_field_name("value")) :])
        if item.child_by_field_name("fallthrough"):
            self.state.forget(self.words.gap(item))
        return status

    def _for(self, node: Node) -> None:
        if node.type == "c_style_for_statement":
            header = self.words.source.text(node).partition("))")[0]
            arithmetic.forget_assigned(header, self.state, self.words.gap(node))
            return self._some_rounds(node, node)
        variable = field(node, "variable")
        listed = any(child.type == "in" for child in node.children)
        items = self.words.arguments(node.children_by_field_name("value")) if listed else fields(self.state.get("@"))
        for item in items:
            gap = uncounted([item])
            if gap:
                self.state.set(self.words.source.text(variable), (Gap(gap.reason, gap.place),))
                self._some_rounds(node, variable)
            else:
                self.state.set(self.words.source.text(variable), item)
                self._round(node)

    def _while(self, node: Node) -> None:
        tests, until = parts(node)[:-1], node.children[0].type == "until"
        while self.state.reached:
            before, jumps = self.state.snapshot(), len(self.state.jumps)
            answer = conditions.negated(self.block(tests)) if until else self.block(tests)
            if answer:
                self._round(node)
            if answer is None or len(self.state.jumps) > jumps:
                return self._some_rounds(node, tests[-1], tests)
            if not answer or self.state.variables == before:
                break

    def _some_rounds(self, loop: Node, test: Node, again: Sequence[Node] = ()) -> None:
        """A loop of unknown length. After two rounds, what changes from round to round is unknown."""
        for _ in range(2):
            self._branch(None, test, partial(self._round, loop), lambda: None)
            self.block(again)

    def _round(self, loop: Node) -> Status:
        with self.state.landing("continue"):
            return self.run(field(loop, "body"))
