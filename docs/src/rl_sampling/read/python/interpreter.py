"""Follow a script: its calls, its classes, and the functions that other code calls for it."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from rl_sampling.read.python import classes, outside, parsers
from rl_sampling.read.python.blocks import Frame
from rl_sampling.read.python.imports import Imports
from rl_sampling.read.python.invocation import Invocation
from rl_sampling.read.python.library import Library
from rl_sampling.read.python.memory import GENERATOR, TooLong
from rl_sampling.read.python.packages import is_trusted
from rl_sampling.read.python.reach import mentions, within_reach
from rl_sampling.read.python.source import Code
from rl_sampling.read.python.summaries import Summaries
from rl_sampling.read.python.values import (
    ABSENT,
    NONE,
    REST,
    Function,
    Known,
    Method,
    Opaque,
    OwnClass,
    Partial,
    Passed,
    Scope,
    Thing,
    Value,
    either,
    holding,
    is_kind,
    or_else,
    without_arguments,
)
from rl_sampling.read.shell.words import Place

#: A call that is nested deeper counts as code that is not read.
MAX_CALL_DEPTH = 12
#: So does one that cannot touch a config, and takes more steps than this.
MAX_SIDE_STEPS = 10_000
_CALLED_BACK = "set in a function that other code calls"
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Interpreter(Imports):
    def __init__(self, script: Code, library: Library, invocation: Invocation) -> None:
        super().__init__(script, library, invocation)
        self._script = script
        #: The functions that are running, and those that have made a config.
        self._active: list[Definition] = []
        self._makers: set[Definition] = set()
        self._later: defaultdict[Thing | None, dict[object, Value]] = defaultdict(dict)
        self._blind_instances: dict[OwnClass, Thing] = {}
        self._summaries = Summaries(self)
        #: The scopes in which a function or a class is defined, which may outlive their call.
        self._closed_over: set[Scope] = set()
        place = Place(str(script.path), None)
        self.outside.slots |= {"sys.argv": parsers.argv(self, place), "os.environ": self.new("environment", place)}

    def follow(self) -> None:
        """Follow the script as the main program. If that makes no trainer, try the functions that it never calls."""
        main = self.run_module(self._script, "__main__")
        self._run_later(None)
        if self.invocation.may_be_imported and not self.training.takings and self._names_a_class(main):
            self.training.uncalled = True
            self._run_uncalled(main)
        for trainer in dict.fromkeys(each.trainer for each in list(self.training.takings) if each.end is None):
            self._run_later(trainer)

    def _names_a_class(self, main: Scope) -> bool:
        """Whether the script itself, and not only a module that it imports, has a config or a trainer class."""
        said = mentions(self._script.module)
        if not (said.names | said.attributes).isdisjoint(self.library.classes):
            return True
        return any(isinstance(each, OwnClass) and self._is_of_training(each) for _, each in main.entries())

    def _run_uncalled(self, main: Scope) -> None:
        """Call each function that no other one names, then, if the launch is not known, the rest until one will do."""
        nodes = list(ast.walk(self._script.module))
        named = {getattr(node, "id", getattr(node, "attr", "")) for node in nodes}
        members = [(key, value) for key, value in main.entries() if _is_defined_in(value, main)]
        for key, value in sorted(members, key=lambda member: member[0] in named):
            is_wanted = key not in named or (self.invocation.words is None and not self.training.configs)
            if is_wanted and any(map(self._is_of_training, within_reach(value))):
                region, start = self.region(), len(self.history)
                self._call_blindly(value, None)
                # What it makes is as it leaves it. What it does to anything older may never happen.
                fresh = set(self.made_since(start))
                self.keep(region, fresh)
                self.undo(region)
                self.loosen(
                    [each for each in self.history[start:] if each.thing not in fresh], _CALLED_BACK, main.place
                )

    def function(self, node: Definition, scope: Scope) -> Value:
        self._closed_over.update(scope.chain())
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        pairs = [
            *zip(reversed(positional), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.evaluate(default, scope) for parameter, default in pairs if default}
        value: Value = Function(node, scope, defaults)
        for decorator in reversed(getattr(node, "decorator_list", [])):
            if isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter"):
                self.write(scope, ast.unparse(decorator), value, scope.at(decorator))
                return self.evaluate(decorator.value, scope)
            value = self._decorated(value, self.evaluate(decorator, scope), scope.at(decorator))
        return value

    def _decorated(self, value: Value, decorator: Value, place: Place) -> Value:
        if not isinstance(decorator, Opaque):
            return self.call(decorator, Passed(place, [value]))
        if not isinstance(value, Function):
            return value
        if decorator.name == "builtins.staticmethod":
            return replace(value, binding="staticmethod")
        if decorator.name == "builtins.classmethod":
            return replace(value, binding="classmethod")
        if decorator.name in ("builtins.property", "functools.cached_property"):
            return replace(value, binding="property")
        if is_trusted(decorator.name, self.library):
            return value
        wrapped = replace(value, wrapped=True)
        self.call_later(wrapped)
        return wrapped

    def define_class(self, node: ast.ClassDef, scope: Scope) -> Value:
        own = OwnClass("class", scope.at(node), source=scope.source, parent=scope, node=node)
        own.lineage = classes.lineage(own, [self._base(self.evaluate(base, scope)) for base in node.bases])
        own.is_dataclass = any(getattr(base, "last", "") == "NamedTuple" for base in own.lineage)
        region = self.region()
        self.block(node.body, own)
        self.keep(region, {own})
        self.training.classes.append(own)
        value: Value = own
        for each in reversed(node.decorator_list):
            decorator = self.evaluate(each, scope)
            if _last_word(each) == "dataclass":
                own.is_dataclass = True
            elif isinstance(decorator, Opaque) and not is_trusted(decorator.name, self.library):
                self.escape([own], Opaque("open to change by a decorator whose code is not read", scope.at(each)))
            elif not isinstance(decorator, Opaque):
                value = self.call(decorator, Passed(scope.at(each), [value]))
        return value

    def _base(self, base: Value) -> Value:
        """Settle a base class that is imported in one of several ways, or replaced by a stub where that fails."""
        options = base.options if isinstance(base, Opaque) else ()
        own = (each for each in options if isinstance(each, Opaque) and each.package == self.library.package)
        return next(own, base)

    def call(self, callee: Value, passed: Passed) -> Value:
        if isinstance(callee, Partial):
            return self.call(callee.callee, _combined(callee.passed, passed))
        if isinstance(callee, Function):
            return self._call_function(callee, passed)
        if isinstance(callee, OwnClass):
            return classes.instantiate(self, callee, passed)
        if isinstance(callee, Method):
            return outside.method_called(self, callee, passed)
        if isinstance(callee, Opaque) and callee.options:
            options = [each for each in callee.options if _is_callable(each)]
            options += [] if callee.closed and options else [replace(callee, options=())]
            if len(options) == 1:
                return self.call(options[0], passed)
            return self.choose([partial(self.call, each, passed) for each in options], passed.place)
        if isinstance(callee, Opaque):
            return outside.called(self, callee, passed)
        method = isinstance(callee, Thing) and self.inherited(callee, callee.lineage, "__call__", passed.place)
        return self.call(method, passed) if method else Opaque("the result of a call", passed.place)

    def _call_function(self, function: Function, passed: Passed) -> Value:
        node, place = function.node, passed.place
        name = getattr(node, "name", "lambda")
        # Recursion over data that is known comes to an end.
        is_endless = node in self._active and any(isinstance(each, Opaque) for each in passed.all())
        if is_endless or len(self._active) >= MAX_CALL_DEPTH:
            return outside.unread(self, Opaque("", place, f".{name}"), passed)
        if function.wrapped:  # the decorator may pass anything in, and hand anything back
            first = passed.args[:1] if isinstance(function.scope, OwnClass) else []
            given = holding(self.reachable(passed.all()[len(first) :]), f"given to `{name}` by its decorator", place)
            return self._perhaps(replace(function, wrapped=False), Passed(place, first, more=given, rest=given))
        if node in self._makers:
            return self._follow(function, passed)
        follow = partial(self._summaries.call, function, passed, partial(self._follow, function))
        if self.deadline:
            return follow()
        reach = list(within_reach(Partial(function, passed)))
        return follow() if any(map(self._is_of_training, reach)) else self._within_limit(follow, reach, name, place)

    def _within_limit(self, follow: Callable[[], Value], reach: Sequence[Value], name: str, place: Place) -> Value:
        """Follow a call that cannot touch a config. If it is long, it counts as code that is not read."""
        region, frame, active, importing = self.region(), self.frame, [*self._active], [*self._importing]
        doubts, self.deadline = frame.doubts, self.steps + MAX_SIDE_STEPS
        try:
            return follow()
        except TooLong:
            self.frame, self._active, self._importing, frame.doubts = frame, active, importing, doubts
        finally:
            self.deadline = None
        self.undo(region)
        cause = Opaque(f"open to change by `{name}`, which is too long to follow", place)
        data = [each for each in reach if isinstance(each, Thing) and each.kind in ("dict", "list", "object", "parser")]
        for thing in data:
            self.blur(thing, cause)
        for function in (each for each in reach if isinstance(each, Function) and mentions(each.node).goes_outside):
            said, scope = mentions(function.node), function.scope
            for outer in scope.chain():
                for key in [key for key, _ in outer.entries() if key in said.declared or not said.declared]:
                    self.write(outer, key, holding([outer.slots[key]], cause.reason, place), place)
        return holding(data, f"the result of `{name}`, which is too long to follow", place)

    def _follow(self, function: Function, passed: Passed) -> Value:
        node, place = function.node, passed.place
        name = getattr(node, "name", "lambda")
        region, start, made = self.region(), len(self.history), self.training.count
        scope = self.made(Scope("scope", place, source=function.scope.source, parent=function.scope))
        scope.slots |= self._parameters(function, passed)
        frame = Frame(self.region(), scope, function, passed.args[0] if passed.args else None)
        self._active.append(node)
        body = [ast.copy_location(ast.Return(node.body), node)] if isinstance(node, ast.Lambda) else node.body
        self.run_body(body, frame)
        self._active.pop()
        if scope not in self._closed_over and self.training.count == made:
            self.forget(region, start, scope)
        if self.training.count > made:
            self._makers.add(node)
        if frame.yields:
            self.undo(region)
            self.loosen(self.history[start:], GENERATOR, place)
            self.suspend(self.history[start:])
            self.training.changed_later(self.history[start:])
            return holding(self.reachable(frame.results), f"yielded by `{name}`", place)
        return either(frame.results or [NONE], f"one of several results of `{name}`", place)

    def _perhaps(self, callee: Value, passed: Passed) -> Opaque:
        results: list[Value] = []
        self.maybe(lambda: results.append(self.call(callee, passed)), _CALLED_BACK, passed.place)
        return holding(results, "the result of a function that other code calls", passed.place)

    def _parameters(self, function: Function, passed: Passed) -> dict[str, Value]:
        arguments, place = function.node.args, passed.place
        positional = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
        bound, keywords = dict(zip(positional, passed.args, strict=False)), dict(passed.keywords)
        for name in [*positional[len(passed.args) :], *(each.arg for each in arguments.kwonlyargs)]:
            default = function.defaults.get(name)
            if unknown := passed.rest or (passed.more if name in positional else None):
                default = holding([unknown, *filter(None, [default])], unknown.reason, unknown.place)
            missing = Opaque(f"the argument `{name}`, which is not given", place)
            bound[name] = or_else(keywords.pop(name, ABSENT), default or missing)
        if arguments.vararg:
            bound[arguments.vararg.arg] = self.listed(passed.args[len(positional) :], place, passed.more)
        if arguments.kwarg:
            rest = [(REST, passed.rest)] if passed.rest else []
            bound[arguments.kwarg.arg] = self.new("dict", place, [*keywords.items(), *rest])
        return bound

    def call_later(self, callee: Value, trainer: Thing | None = None) -> None:
        if isinstance(callee, Function | Partial | OwnClass) or is_kind(callee, "object", "trainer"):
            self._later[trainer].setdefault(_key(callee), callee)

    def call_now(self, callee: Value, given: Opaque) -> Opaque:
        if given.options or self._may_reach(callee, lambda value: is_kind(value, "dict", "list", "object")):
            return self._perhaps(callee, Passed(given.place, more=given, rest=given))
        return given

    def _may_reach(self, callee: Value, is_wanted: Callable[[Value], bool]) -> bool:
        """Whether calling something could touch a wanted value, or make or change a config or a trainer."""
        for value in within_reach(callee):
            self.spend()
            if is_wanted(value) or self._is_of_training(value):
                return True
            if isinstance(value, Function):
                said = mentions(value.node)
                if said.attributes & {*self.library.copies} or (said.goes_outside and not self.is_training):
                    return True
        return False

    def _is_of_training(self, value: Value) -> bool:
        """Whether a value is a config or a trainer, one of their classes, or a function that names one."""
        names = self.library.classes
        if isinstance(value, Function):
            return not names.isdisjoint(mentions(value.node).names | mentions(value.node).attributes)
        if isinstance(value, OwnClass):
            return bool(self.training.config_class(value))
        return value.last in names if isinstance(value, Opaque) else is_kind(value, "config", "trainer", "copy")

    def train(self, trainer: Thing) -> None:
        self._run_later(trainer)
        for taking in self.training.takings:
            if taking.trainer is trainer and not self.is_training:
                taking.end = len(self.history)
                self.training.runs += 1

    def _run_later(self, trainer: Thing | None) -> None:
        """Follow all that other code may call. Without a trainer, that is done only to find a config."""
        if self.is_training or (trainer is None and self.training.takings):
            return
        self.is_training = trainer is not None
        done: set[object] = set()
        while waiting := {
            key: each for key, each in (self._later[None] | self._later[trainer]).items() if key not in done
        }:
            done.update(waiting)
            for value in waiting.values():
                self.maybe(partial(self._call_blindly, value, trainer), _CALLED_BACK, self.frame.scope.place)
        self.is_training = False

    def _call_blindly(self, value: Value, trainer: Thing | None) -> None:
        """Call a function, or each method of a class or an instance, with arguments that are not known."""
        if isinstance(value, Thing) and self.training.own_code.get(value):
            return  # it is reported as code for the user to read
        held = {thing for taking in self.training.takings for thing in taking.state.inner}
        if isinstance(value, OwnClass):
            bases = (each.last for each in value.lineage if isinstance(each, Opaque))
            if self.training.config_class(value) or any(name.endswith("Trainer") for name in bases):
                return  # to define one is not to launch it
            if value not in self._blind_instances:
                self._blind_instances[value] = classes.instantiate(self, value, _blind(value.place))
            value = self._blind_instances[value]
        for name, callee in self._callables(value):
            function = without_arguments(callee)
            if isinstance(function, Function) and function.node not in (*self._active, *self._makers):
                passed = _blind(function.scope.source.place(function.node.lineno))
                if trainer and name.startswith("on_"):  # a callback's hooks get the config first
                    self.call(callee, passed._replace(args=[trainer.slots.get("args", NONE)]))
                elif self._may_reach(callee, held.__contains__):
                    self.call(callee, passed)

    def _callables(self, value: Value) -> Iterator[tuple[str, Value]]:
        if not isinstance(value, Thing):
            yield "", value
            return
        own = (each for each in value.lineage if isinstance(each, OwnClass))
        for name, member in {name: member for each in own for name, member in each.entries()}.items():
            is_method = isinstance(member, Function) and member.binding != "property" and name.isidentifier()
            if is_method and name not in ("__init__", "__post_init__", "__setattr__", "__setitem__", "__getattr__"):
                yield name, self.inherited(value, value.lineage, name, value.place) or NONE


def _blind(place: Place) -> Passed:
    unknown = Opaque("an argument that only running can give", place)
    return Passed(place, more=unknown, rest=unknown)


def _key(callee: Value) -> object:
    """Give what two callables share if following one of them is as good as following the other."""
    if isinstance(callee, Partial):
        return _key(callee.callee), *(each for each in callee.passed.all() if isinstance(each, Thing))
    return (callee.node, callee.scope) if isinstance(callee, Function) else callee


def _combined(first: Passed, then: Passed) -> Passed:
    more = first.more or then.more
    if first.more and then.args:
        more = holding([first.more, *then.args], first.more.reason, first.more.place)
    args = [*first.args, *([] if first.more else then.args)]
    keywords = dict(first.keywords)
    if then.rest:
        keywords = {name: holding([value], then.rest.reason, then.rest.place) for name, value in keywords.items()}
    keywords |= {name: or_else(value, keywords.get(name, ABSENT)) for name, value in then.keywords.items()}
    return Passed(then.place, args, keywords, more, first.rest or then.rest)


def _is_callable(value: Value) -> bool:
    return not isinstance(value, Known | Thing) or is_kind(value, "class", "object")


def _is_defined_in(value: Value, module: Scope) -> bool:
    return (value.scope if isinstance(value, Function) else getattr(value, "parent", None)) is module


def _last_word(decorator: ast.expr) -> str:
    return ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator).rpartition(".")[2]
