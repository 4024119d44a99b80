"""Turn tree-sitter's tree into statements."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from rl_sampling.read.shell import nodes
from rl_sampling.read.shell.nodes import NOTHING, Statement
from rl_sampling.read.shell.simple import CommandReader
from rl_sampling.read.shell.syntax import Misread, Script
from rl_sampling.read.shell.words import Gap, Text, Value

_SIMPLE = (
    *("command", "variable_assignment", "variable_assignments", "declaration_command", "unset_command"),
    *("test_command", "redirected_statement", "file_redirect"),
)
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")


class _Stage(NamedTuple):
    """One command of a list or a pipeline, and the end of its last redirection."""

    node: Node
    end: int


@lru_cache(maxsize=32)
def parsed(code: Value, *, in_file: bool) -> Statement:
    """Parse some code. As in Bash, the statements before one that cannot be parsed still run."""
    return _Grammar(Script(code)).program(in_file)


def _nested(script: Script, substitution: Node | None) -> Statement:
    grammar = _Grammar(script)
    return grammar.block(grammar.children(substitution)) if substitution else grammar.program(in_file=False)


class _Grammar:
    def __init__(self, script: Script) -> None:
        self._script = script

    def program(self, in_file: bool) -> Statement:
        statements = self._attempt(in_file)
        while self._script.parse_again():
            statements = self._attempt(in_file)
        return nodes.Block(statements)

    def _attempt(self, in_file: bool) -> list[Statement]:
        root, statements = self._script.root, []
        children = [root] if root.is_error else root.children
        try:
            for statement in self._statements(children):
                statements.append(statement)
        except Misread as error:
            statements.append(nodes.Broken(error.place, in_file))
        return statements

    def children(self, node: Node) -> list[Node]:
        """List a compound statement's parts, of which none may be in error."""
        children = node.children
        if node.has_error and any(child.is_error or child.is_missing for child in children):
            raise Misread(self._script, next((child for child in children if child.is_error), node).start_byte)
        return children

    def block(self, children: Sequence[Node]) -> Statement:
        return nodes.Block(list(self._statements(children)))

    def _statements(self, children: Sequence[Node]) -> Iterator[Statement]:
        for at, child in enumerate(children):
            if child.is_named and child.type != "comment":
                statement = self._and_or(child)
                in_background = at + 1 < len(children) and children[at + 1].type == "&"
                yield nodes.Subshell(statement, in_background=True) if in_background else statement

    def _flattened(self, node: Node) -> list[_Stage | str]:
        """List a statement's commands and the operators between them, which the grammar does not nest as Bash does."""
        if node.type in ("list", "pipeline", "negated_command"):
            own = (child for child in self.children(node) if child.type != "comment")
            return [item for child in own for item in (self._flattened(child) if child.is_named else [child.type])]
        if node.type == "redirected_statement" and (body := node.child_by_field_name("body")):
            *before, last = self._flattened(body)
            return [*before, last._replace(end=node.end_byte) if isinstance(last, _Stage) else last]
        return [_Stage(node, node.end_byte)]

    def _and_or(self, node: Node) -> Statement:
        if node.type in ("variable_assignment", "command"):
            return self._stage(_Stage(node, node.end_byte))
        items = self._flattened(node)
        needs = [item == "&&" for item in items if item in ("&&", "||")]
        runs = groupby(items, lambda item: item in ("&&", "||"))
        first, *rest = (self._pipeline(list(run)) for is_joint, run in runs if not is_joint)
        place = self._script.place(node.start_byte)
        return nodes.AndOr(first, list(zip(needs, rest, strict=True)), place) if rest else first

    def _pipeline(self, items: list[_Stage | str]) -> Statement:
        stages = [self._stage(item) for item in items if isinstance(item, _Stage)]
        whole = nodes.Pipeline(stages) if stages[1:] else stages[0]
        return nodes.Negated(whole) if items[0] == "!" else whole

    def _reader(self, at: int) -> CommandReader:
        return CommandReader(self._script, _nested, at)

    def _stage(self, stage: _Stage) -> Statement:
        """Read one command, and make sure that it ends where the grammar says."""
        node = stage.node
        if node.type in _SIMPLE or self._script.text.startswith("((", node.start_byte):
            reader = self._reader(node.start_byte)
            statement = reader.command()
        elif node.type == "function_definition":
            name, body = self._field(node, "name"), self._field(node, "body")
            return nodes.Definition(self._text(name), self._stage(_Stage(body, stage.end)))
        else:
            reader = self._reader(node.end_byte)
            statement = reader.redirected(self._compound(node))
        if reader.at < stage.end and self._script.text[reader.at] in "#\n":
            self._script.mend(reader.at)
        elif reader.at != stage.end and not _BLANKS.fullmatch(self._script.text, *sorted([stage.end, reader.at])):
            raise Misread(self._script, min(stage.end, reader.at))
        return statement

    def _compound(self, node: Node) -> Statement:
        children, place = self.children(node), self._script.place(node.start_byte)
        match node.type:
            case "compound_statement" | "do_group":
                return self.block(children)
            case "subshell":
                return nodes.Subshell(self.block(children))
            case "if_statement":
                return self._if([node, *(child for child in children if child.type.endswith("_clause"))])
            case "case_statement":
                word = self._reader(self._field(node, "value").start_byte).word()
                return nodes.Switch(word, [self._clause(each) for each in children if each.type == "case_item"], place)
            case "for_statement":
                return self._for(node, children)
            case "c_style_for_statement":
                return self._counting(node, children)
            case "while_statement":
                test = self.block(children[:-1])
                test = nodes.Negated(test) if children[0].type == "until" else test
                return nodes.While(test, self._compound(children[-1]), NOTHING, place)
        raise Misread(self._script, node.start_byte)

    def _if(self, clauses: list[Node]) -> Statement:
        if not clauses:
            return NOTHING
        own = [child for child in self.children(clauses[0]) if not child.type.endswith("_clause")]
        if clauses[0].type == "else_clause":
            return self.block(own)
        then = [child.type for child in own].index("then")
        place = self._script.place(clauses[0].start_byte)
        return nodes.If(self.block(own[:then]), self.block(own[then:]), self._if(clauses[1:]), place)

    def _clause(self, item: Node) -> nodes.Clause:
        reader = self._reader(item.start_byte)
        patterns = reader.patterns()
        body = [child for child in item.children if child.start_byte >= reader.at]
        end = re.match(";;&|;&|", self._script.text[item.children[-1].start_byte : item.end_byte + 1])
        return nodes.Clause(patterns, self.block(body), end[0] if end and end[0] else ";;")

    def _for(self, node: Node, children: list[Node]) -> Statement:
        place = self._script.place(node.start_byte)
        listed = next((child for child in children if child.type == "in"), None)
        words: list[nodes.Parts] = [(nodes.Expansion("@", place, quoted=True),)]
        if listed:
            words = self._reader(listed.end_byte).words()
        if children[0].type == "select":
            words = [(Gap("chosen by the user", place),)]
        return nodes.For(self._text(self._field(node, "variable")), words, self._compound(children[-1]), place)

    def _counting(self, node: Node, children: list[Node]) -> Statement:
        """Read `for ((start; test; step))`."""
        whole = self._reader(children[1].start_byte).arithmetic()
        thirds: list[nodes.Parts] = [()]
        for part in whole.expression:
            first, *later = [Text(text, part.place) for text in part.text.split(";")] if type(part) is Text else [part]
            thirds[-1:] = [(*thirds[-1], first), *((piece,) for piece in later)]
        if len(thirds) != 3:
            raise Misread(self._script, node.start_byte)
        if all(isinstance(part, Text) and not part.text.strip() for part in thirds[1]):
            thirds[1] = (Text("1", whole.place),)
        start, test, step = (nodes.Arithmetic(parts, whole.place) for parts in thirds)
        return nodes.Block([start, nodes.While(test, self._compound(children[-1]), step, whole.place)])

    def _field(self, node: Node, name: str) -> Node:
        child = node.child_by_field_name(name)
        if child is None:
            raise Misread(self._script, node.start_byte)
        return child

    def _text(self, node: Node) -> str:
        return self._script.text[node.start_byte : node.end_byte]
