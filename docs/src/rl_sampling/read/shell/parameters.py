"""What `$name`, `${name:-default}` and their kin give."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from rl_sampling.read.shell import arithmetic, patterns
from rl_sampling.read.shell.nodes import Expansion, Parts
from rl_sampling.read.shell.state import State
from rl_sampling.read.shell.words import (
    HOLE,
    Gap,
    Place,
    Text,
    Value,
    array,
    either,
    fields,
    first_gap,
    has_fields,
    is_empty,
    joined,
    known,
    not_followed,
    opaque,
    spelled,
    uncounted,
)

#: What becomes of a value that stands outside quotes.
Treatment = Callable[[Value], Value]
_CASES: dict[str, Callable[[str], str]] = {
    ",,": str.lower,
    "^^": str.upper,
    ",": lambda text: text[:1].lower() + text[1:],
    "^": lambda text: text[:1].upper() + text[1:],
}


def unchanged(value: Value) -> Value:
    return value


class Parameters(ABC):
    state: State

    @abstractmethod
    def expand(self, parts: Parts, unquoted: Treatment) -> Value: ...

    @abstractmethod
    def string(self, parts: Parts) -> Value: ...

    @abstractmethod
    def pattern(self, parts: Parts) -> Value: ...

    def parameter(self, node: Expansion, treat: Treatment) -> Value:
        if node.prefix == "!":
            return self._indirect(node, treat)
        if node.name in ("@", "*") or node.subscript in ("@", "*"):
            return self._list(node, treat)
        value = self._single(node)
        if node.operator[-1:] in ("-", "=", "+", "?"):
            return self._with_default(node, value, treat)
        return treat(self._edited(node, value) if node.operator or node.prefix else value)

    def _indirect(self, node: Expansion, treat: Treatment) -> Value:
        """`${!name}`, and `${!array[@]}` for an array's indices."""
        variable = self.state.variable(node.name, node.place)
        if node.subscript in ("@", "*"):
            elements = fields(variable.value)
            keys = variable.keys or [str(at) for at in range(len(elements))]
            if not node.operator and not uncounted(elements) and not variable.keys[1:]:
                return self._as_list(node, [(Text(key, node.place),) for key in keys], treat)
        elif self.state.referent(node.name) == node.name and node.operator not in ("@", "*"):
            name, _, subscript = (known(self._single(node)) or "").partition("[")
            if (name.isidentifier() or name.isdigit()) and subscript in ("", "@]", "*]") and node.operator[-1:] != "?":
                return self.parameter(node._replace(name=name, prefix="", subscript=subscript[:1] or None), treat)
        return (not_followed("an expansion", node.place),)

    def _single(self, node: Expansion) -> Value:
        """Give a variable, an argument or one element of an array."""
        name, place = node.name, node.place
        if name == "#":
            return _count(fields(self.state.get("@")), place)
        if name == "?" and self.state.status:
            return (Text("0", place),)
        if name.isdigit() and int(name[:9]):
            return _element(fields(self.state.get("@")), int(name[:9]) - 1, place)
        variable = self.state.variable(name, place)
        if node.subscript is None and not has_fields(variable.value):
            return _here(variable.value, place)
        elements = fields(variable.value)
        key = spelled(self.string(node.subscript)) if isinstance(node.subscript, tuple) else "0"
        if variable.storage != "mapping":
            return _element(elements, arithmetic.calculate(key, self.state, place), place)
        if key in variable.keys:
            return elements[variable.keys.index(key)]
        return (not_followed("an element", place),) if uncounted(elements) or HOLE in key else ()

    def _list(self, node: Expansion, treat: Treatment) -> Value:
        """Give all the arguments, or all the elements of an array."""
        variable = self.state.variable(node.name if node.subscript else "@", node.place)
        elements = fields(variable.value)
        if node.prefix:
            return _count(elements, node.place)
        if variable.keys[1:]:  # the order of a mapping depends on the version of Bash
            elements = [(not_followed("the order of a mapping", node.place),)]
        if node.operator[-1:] in ("-", "=", "+", "?"):
            return self._with_default(node, self._as_list(node, elements, unchanged), treat)
        if node.operator and (gap := uncounted(elements)):
            return (opaque(gap),)
        if node.operator == ":":
            elements = elements if node.subscript else [self.state.get("0"), *elements]
            span = self._span(node, len(elements))
            elements = elements[span] if span else [(not_followed("an expansion", node.place),)]
        elif node.operator:
            elements = [(Text("", node.place), *self._edited(node, element)) for element in elements]
        return self._as_list(node, elements, treat)

    def _as_list(self, node: Expansion, elements: list[Value], treat: Treatment) -> Value:
        value = array(elements)[:-1]
        if "@" in (node.name, node.subscript) or (treat is not unchanged and not node.quoted):
            return treat(value)
        separators = self.state.get("IFS") or (Text(" ", node.place),)
        if gap := first_gap(separators):
            return (opaque(gap),)
        return joined(value, Text(spelled(separators)[:1], node.place))

    def _with_default(self, node: Expansion, value: Value, treat: Treatment) -> Value:
        operator, gap = node.operator, first_gap(value)
        missing = is_empty(value) if operator[0] == ":" or gap else not value
        if missing and operator[-1] == "?":
            return self._demanded(node)
        if operator[-1] == "?" or (missing is False and operator[-1] != "+"):
            return treat(value)
        if missing and operator[-1] == "+":
            return ()
        if operator[-1] == "=":
            default = self.string(node.operands[0]) or (Text("", node.place),)
            chosen = either(default, value, gap) if gap else default
            self.state.set(node.name, (not_followed("an element", node.place),) if node.subscript else chosen)
            return treat(chosen)
        operand = self.expand(node.operands[0], treat) or ((Text("", node.place),) if node.quoted else ())
        if missing is None and gap:
            return either(operand, () if operator[-1] == "+" else treat(value), gap)
        return operand

    def _demanded(self, node: Expansion) -> Value:
        """`${name:?}` of a variable that is not set. A launch would have it, with a value that is not known."""
        gap = Gap(f"${node.name}, which is not set", node.place, is_word=node.name.isdigit())
        self.state.refuse(node.place)
        if node.name.isidentifier():
            self.state.set(node.name, (gap,))
        return (gap,)

    def _edited(self, node: Expansion, value: Value) -> Value:
        text, operator, result = known(value), node.operator, None
        if gap := first_gap(value):
            return (opaque(gap, is_word=gap.is_word),)
        if not value and not node.prefix:
            return ()
        if text is None:
            pass
        elif node.prefix:
            result = str(len(text))
        elif operator == ":":
            span = self._span(node, len(text))
            result = text[span] if span else None
        elif operator in _CASES:
            result = None if node.operands[0] else _CASES[operator](text)
        elif operator[0] in "#%/" and self.state.scope.option("nocasematch") is False:
            replacement = spelled(self.string(node.operands[1])) if node.operands[1:] else ""
            result = patterns.edited(text, operator, self.pattern(node.operands[0]), replacement)
        return (not_followed("an expansion", node.place) if result is None else Text(result, node.place),)

    def _span(self, node: Expansion, size: int) -> slice | None:
        """Give the part that `:offset:length` takes, of a string or of a list."""
        texts = (spelled(self.string(operand)) for operand in node.operands)
        offset, *lengths = [arithmetic.calculate(text, self.state, node.place) for text in texts]
        length = lengths[0] if lengths else size
        if offset is None or length is None:
            return None
        start = offset if offset >= 0 else size + offset if size + offset >= 0 else size
        is_list = node.name in ("@", "*") or node.subscript in ("@", "*")
        if length < 0 and (is_list or size + length < start):
            return None
        return slice(start, start + length if length >= 0 else length)


def _count(elements: list[Value], place: Place) -> Value:
    gap = uncounted(elements)
    return (opaque(gap, is_word=True) if gap else Text(str(len(elements)), place),)


def _element(elements: list[Value], at: int | None, place: Place) -> Value:
    if at is None:
        return (Gap("an element whose index only running can give", place),)
    if gap := uncounted(elements[: at + 1] if at >= 0 else elements):
        return (opaque(gap),)
    return _here(elements[at], place) if -len(elements) <= at < len(elements) else ()


def _here(value: Value, place: Place) -> Value:
    """Count text from outside the script as written where the script uses it."""
    return tuple([Text(p.text, place) if isinstance(p, Text) and not p.place.file else p for p in value])
