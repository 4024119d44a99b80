"""Cut a simple command into its assignments, words and redirections."""

import re

from rl_sampling.read.shell import braces
from rl_sampling.read.shell.nodes import Assignment, Brackets, Parts, Redirect, Redirected, Simple, Statement
from rl_sampling.read.shell.quoting import WordReader
from rl_sampling.read.shell.syntax import Misread
from rl_sampling.read.shell.words import Text

DECLARING = ("export", "local", "declare", "typeset", "readonly")
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*+")
_BLANK_LINES = re.compile(r"(?:[ \t\n]|\\\n|#.*)*+")
_TIMED = re.compile(r"time(?: -p)? +(?!-)")
#: Most words are nothing but this, and are read in one step.
_PLAIN = re.compile(r"[\w./:+=@%,-]++(?=[ \t\n;])", re.ASCII)
_REDIRECT = re.compile(r"(?:\d*|\{\w+\})(?:<<<|<<|<&|<>|>>|>&|>\||[<>](?!\())|&>>?")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(?=(\[[^\n=]*\])?\+?=)", re.ASCII)
_SUBSCRIPTED = re.compile(r"\[[^\n\]]*\]\+?=")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>]|(?:!|[=!]=|=~?|-[a-z]{1,2}|\]\])(?=[ \t\n;&|)])")


class CommandReader(WordReader):
    def command(self) -> Statement:
        """Read a command, up to the end of its last word."""
        self._skip(_TIMED)
        place = self.script.place(self.at)
        if self.text.startswith(("[[ ", "[[\t", "[[\n"), self.at):
            return self.redirected(self._brackets())
        if self.text.startswith("((", self.at):
            return self.redirected(self.arithmetic())
        simple, redirects, declares = Simple([], [], place), [], False
        while self._has_more():
            if (declares or not simple.words) and (name := _ASSIGNMENT.match(self.text, self.at)):
                (simple.words if declares else simple.assignments).append(self._assignment(name[1]))
            elif plain := _PLAIN.match(self.text, self.at):
                declares = declares or (not simple.words and plain[0] in DECLARING)
                simple.words.append(self.script.between(self.at, plain.end()))
                self.at = plain.end()
            elif redirect := self._redirect():
                redirects.append(redirect)
            else:
                simple.words.extend(self._words())
        return Redirected(simple, redirects) if redirects else simple

    def redirected(self, body: Statement) -> Statement:
        """Read the redirections that follow a compound statement."""
        redirects = []
        while self._has_more() and (redirect := self._redirect()):
            redirects.append(redirect)
        return Redirected(body, redirects) if redirects else body

    def words(self) -> list[Parts]:
        """Read the list of a `for` loop."""
        found: list[Parts] = []
        while self._has_more():
            found += self._words()
        return found

    def patterns(self) -> list[Parts]:
        """Read the head of a clause of `case`."""
        found: list[Parts] = []
        while not found or self.text[self.at] == "|":
            self.at += self.text[self.at] in "(|"
            self._skip(_BLANKS)
            found.append(self.word())
            self._skip(_BLANKS)
        self.expect(")")
        return found

    def _skip(self, blanks: re.Pattern[str]) -> None:
        found = blanks.match(self.text, self.at)
        self.at = found.end() if found else self.at

    def _has_more(self) -> bool:
        if self.text[self.at : self.at + 1] in " \t\\":
            self._skip(_BLANKS)
        sign = self.text[self.at : self.at + 1]
        return sign not in "\n;&|)#" or self.text.startswith("&>", self.at)

    def _words(self) -> list[Parts]:
        start, word = self.at, self.word()
        if self.at == start:
            raise Misread(self.script, start)
        return braces.expanded(word)

    def _redirect(self) -> Redirect | None:
        operator = _REDIRECT.match(self.text, self.at)
        if not operator:
            return None
        place, sign = self.script.place(self.at), operator[0]
        if sign.lstrip("0123456789") == "<<":
            document = self.script.here_documents.get(operator.end() - 2)
            if not document:
                raise Misread(self.script, self.at)
            return Redirect(sign, self.here_document(document), place)
        self.at = operator.end()
        self._skip(_BLANKS)
        target = self.word()
        if not target:
            raise Misread(self.script, self.at)
        if "<<<" in sign:  # a here-document of one line
            sign, target = sign[:-1], (*target, Text("\n", place))
        return Redirect(sign, target, place)

    def _assignment(self, name: str) -> Assignment:
        place = self.script.place(self.at)
        self.at += len(name)
        subscript = self.subscript() if self.text[self.at] == "[" else None
        appends = self.text[self.at] == "+"
        self.expect("+=" if appends else "=")
        value = self._elements() if self.text[self.at] == "(" else self.word()
        return Assignment(name, subscript, appends, value, place)

    def _elements(self) -> list[Parts | Assignment]:
        found: list[Parts | Assignment] = []
        self.expect("(")
        self._skip(_BLANK_LINES)
        while not self.text.startswith(")", self.at):
            found += [self._assignment("")] if _SUBSCRIPTED.match(self.text, self.at) else self._words()
            self._skip(_BLANK_LINES)
        self.at += 1
        return found

    def _brackets(self) -> Brackets:
        place = self.script.place(self.at)
        terms: list[Parts | str] = []
        self.expect("[[")
        while terms[-1:] != ["]]"]:
            self._skip(_BLANK_LINES)
            start = self.at
            if terms[-1:] == ["=~"]:
                terms.append(self.regex())
            elif operator := _TEST_OPERATOR.match(self.text, start):
                terms.append(operator[0])
                self.at = operator.end()
            else:
                terms.append(self.word())
            if self.at == start:
                raise Misread(self.script, start)
        return Brackets(terms[:-1], place)
