"""Mappings of config values, and one that refuses values on a system's behalf."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from rl_sampling.errors import Rejected
from rl_sampling.model.parameters import PARAMETERS, parameter_of

Config = Mapping[str, Any]

# Texts that come from Python and from torch, and so from more than one engine.
NO_SUCH_KEYWORD = "SamplingParams.__init__() got an unexpected keyword argument '{}'"
INT32 = "value cannot be converted to type int32 without overflow"
NOT_AN_INT = "topk(): argument 'k' (position 2) must be int, not {0.__class__.__name__}"
NOT_A_DISTRIBUTION = "probability tensor contains either `inf`, `nan` or element < 0"


def pick(config: Config, *keys: str) -> dict[str, Any]:
    """The entries of `config` under `keys`, without those that it lacks."""
    return {key: config[key] for key in keys if key in config}


def without_none(config: Config) -> dict[str, Any]:
    return {key: value for key, value in config.items() if value is not None}


def flatten(config: Config, prefix: str = "") -> dict[str, Any]:
    """Spell nested sections with dots."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, Mapping) and value:
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def grouped(config: Config) -> dict[str, Any]:
    """Gather dotted keys under their first part: `logit_bias.7` goes into a mapping `logit_bias`."""
    groups: dict[str, Any] = {}
    for key, value in config.items():
        first, dot, rest = str(key).partition(".")
        earlier = groups.get(first)
        groups[first] = {**(earlier if isinstance(earlier, Mapping) else {}), rest: value} if dot else value
    return groups


def spell(value: Any) -> str:
    """A value as YAML and Hydra write it."""
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _lax_number(value: Any, kind: type) -> Any:
    """What a pydantic `int` or `float` field makes of a value: "50" and 50.0 are 50, and 2.5 is no integer."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise ValueError(f"Input should be a valid {'integer' if kind is int else 'number'}") from None
    if kind is int and not number.is_integer():
        raise ValueError("Input should be a valid integer, got a number with a fractional part")
    return kind(number)


class Params(dict[str, Any]):
    """Values as `system` sees them. Its methods raise `Rejected` in that system's name."""

    def __init__(self, system: str, values: Config, behaviour: str = "accepted-ranges") -> None:
        super().__init__(values)
        self.system = system
        self.behaviour = behaviour
        #: Each key whose value the system does not take as given, with the behaviour that explains it.
        self.changed: dict[str, str] = {}

    def change(self, key: str, value: Any, behaviour: str) -> None:
        """Put the system's own value in place of the given one."""
        self[key] = value
        self.changed[key] = behaviour

    def refuse(self, key: str, message: str, behaviour: str = "") -> NoReturn:
        raise Rejected(message, self.system, key, behaviour or self.behaviour)

    def read(self, key: str, function: Callable[[Any], Any]) -> Any:
        """`function` of a value. Where Python raises here, it raises upstream too."""
        try:
            return function(self[key])
        except (TypeError, ValueError, OverflowError) as error:
            raise Rejected(f"{key}={self[key]!r} raises: {error}", self.system, key, self.behaviour) from None

    def require(self, key: str, test: Callable[[Any], Any], message: str, behaviour: str = "") -> None:
        """Refuse a value that fails `test`. `{0}` in the message stands for the value."""
        if not self.read(key, test):
            self.refuse(key, message.format(self[key]), behaviour)

    def coerced(self) -> dict[str, Any]:
        """The values after a pydantic model in which each parameter has its own type."""
        return {key: self.read(key, partial(_lax_number, kind=PARAMETERS[parameter_of(key)].kind)) for key in self}
