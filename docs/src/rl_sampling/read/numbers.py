"""Refuse a sampling value whose meaning would be a guess."""

import re
from contextlib import suppress

from rl_sampling.model.behaviour import REMOVE
from rl_sampling.model.parameters import PARAMETERS, parameter_of
from rl_sampling.model.values import spell
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.secrets import is_public


def checked(name: str, leaf: Leaf, off: object = REMOVE) -> Leaf:
    """Return the leaf, unless it cannot be a value of the parameter that it is for. A number in quotes can.

    `off` is the value that turns the key off in its framework, which the message then offers.
    """
    value, parameter = leaf.value, PARAMETERS.get(parameter_of(name))
    if parameter is None or value is None or isinstance(value, Unknown):
        return leaf
    if parameter.kind is bool and not isinstance(value, int):
        raise leaf.error(f"{name} is {_quoted(value)}; write true or false")
    if parameter.kind not in (int, float):
        return leaf
    with suppress(TypeError, ValueError, OverflowError):
        if abs(float(value)) < 1e18:
            return leaf
    text = str(value).strip()
    if text.lower() in ("none", "nil", "null", "~"):
        cure = "leave the key out" if off is REMOVE else f"write {spell(off)}"
        hint = f"which is text; {cure} to turn it off"
    elif re.fullmatch(r"-?\d+,\d+", text):
        hint = f"which has a decimal comma; write {text.replace(',', '.')}"
    else:
        hint = "which is not a finite number" if text else "which is empty; is a shell variable unset?"
    raise leaf.error(f"{name} is {_quoted(value)}, {hint}")


def _quoted(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a section"
    if is_public(str(value)):
        return repr(value)
    return "some text" if isinstance(value, str) else "a huge number"
