"""A parsed script: its statements, and the parts of their words."""

from typing import NamedTuple

from rl_sampling.read.shell.words import Gap, Place, Text, Value


class Expansion(NamedTuple):
    """`$name`, or `${name[index]:-operand}` and its kin."""

    name: str
    place: Place
    quoted: bool
    #: `#` asks for a length, and `!` for the variable that this one names.
    prefix: str = ""
    #: `@` and `*` are kept as they are.
    subscript: "Parts | str | None" = None
    operator: str = ""
    operands: "tuple[Parts, ...]" = ()


class Substitution(NamedTuple):
    """`$(...)`, or with the `sign` `<` or `>` a process that stands for a file."""

    body: "Statement"
    place: Place
    quoted: bool
    sign: str = "$"


class Arithmetic(NamedTuple):
    """`$((...))` in a word, or `((...))` as a statement."""

    expression: "Parts"
    place: Place


class Unquoted(NamedTuple):
    """Text that is split as a variable's value is."""

    value: Value


#: One word. A `Text` or a `Gap` in it stands for itself.
Parts = tuple[Text | Gap | Expansion | Substitution | Arithmetic | Unquoted, ...]


class Assignment(NamedTuple):
    """`name[subscript]+=value`. An array's value is a list, in which an element with a subscript has no name."""

    name: str
    subscript: Parts | None
    appends: bool
    value: "Parts | list[Parts | Assignment]"
    place: Place


class Redirect(NamedTuple):
    #: With its descriptor, as in `2>`.
    operator: str
    #: The file, or the text of a here-document.
    target: Parts
    place: Place


class Simple(NamedTuple):
    """A command, or assignments alone. Only `export` and its kin have assignments among their `words`."""

    assignments: list[Assignment]
    words: list[Parts | Assignment]
    place: Place


class Brackets(NamedTuple):
    """`[[ ... ]]`, with its operators as plain strings."""

    terms: list[Parts | str]
    place: Place


class Redirected(NamedTuple):
    body: "Statement"
    redirects: list[Redirect]


class Block(NamedTuple):
    statements: "list[Statement]"


class Subshell(NamedTuple):
    body: "Statement"
    in_background: bool = False


class Negated(NamedTuple):
    body: "Statement"


class Pipeline(NamedTuple):
    stages: "list[Statement]"


class AndOr(NamedTuple):
    """A list such as `a && b || c`. Each later statement comes with the status that lets it run."""

    first: "Statement"
    rest: "list[tuple[bool, Statement]]"
    place: Place


class If(NamedTuple):
    test: "Statement"
    then: "Statement"
    otherwise: "Statement"
    place: Place


class Clause(NamedTuple):
    patterns: list[Parts]
    body: "Statement"
    #: `;;`, `;&` or `;;&`.
    end: str


class Switch(NamedTuple):
    """`case`."""

    word: Parts
    clauses: list[Clause]
    place: Place


class For(NamedTuple):
    name: str
    words: list[Parts]
    body: "Statement"
    place: Place


class While(NamedTuple):
    """Any loop with a test. A counting loop has a `step`."""

    test: "Statement"
    body: "Statement"
    step: "Statement"
    place: Place


class Definition(NamedTuple):
    name: str
    body: "Statement"


class Broken(NamedTuple):
    """The rest of some code, from a statement that cannot be parsed."""

    place: Place
    in_file: bool


Statement = (
    Simple
    | Brackets
    | Arithmetic
    | Redirected
    | Block
    | Subshell
    | Negated
    | Pipeline
    | AndOr
    | If
    | Switch
    | For
    | While
    | Definition
    | Broken
)
NOTHING = Block([])
