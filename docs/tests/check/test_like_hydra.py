"""Overrides, YAML and interpolation against the real Hydra and OmegaConf, on seeded random input."""

import random
import re

import pytest
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from rl_sampling.errors import Unreadable
from rl_sampling.read.document import Leaf, parse, plain
from rl_sampling.read.interpolation import resolve
from rl_sampling.read.overrides import Override

SEEDS = range(3)
PARSER = OverridesParser.create()
REFUSED = "refused"
words = str.split


def outcome(function, *arguments, refusal=Exception):
    """`repr`, so that 1, 1.0 and True differ, and NaN equals NaN."""
    try:
        return repr(function(*arguments))
    except refusal:
        return REFUSED


def with_text_keys(value):
    if isinstance(value, dict):
        return {str(key): with_text_keys(inner) for key, inner in value.items()}
    return [with_text_keys(each) for each in value] if isinstance(value, list) else value


def hydras_value(text):
    (override,) = PARSER.parse_overrides([f"key={text}"])
    assert not override.is_sweep_override()
    return with_text_keys(override.value())


def our_value(text):
    override = Override.parse(f"key={text}")
    if override.refusal({"key": Leaf(None)}):
        raise Unreadable("", "")
    return plain(override.apply({})["key"])


EDGES = words(r"""
    007 1_000 1__0 +5 -0 .5 5. 1e-5 1E5 1.e3 00.5 0x10 inf -Inf infinity NaN NULL None TRUE yes ~ ??? a=b é
    '0.7' "a,b" 'it\'s' 'a\\' 'a\b' 'open a'b' a\,b \[a\] a,b 0.9,1.0 [1,] [,] [[1],[2]] [1 a(b) /x/y.z
    {} {a:1} {a:{b:[1]}} {a:${x.y}} {"a":1} {a} {a:} {a:b:c} ${a} ${a.${b}} '${a.${b}}' ${a}/b
""")
EDGES += ["", " 1", "1 ", "a b", "{a: 1, b : 2 }", "[ 1 , 2 ]", "[1] ", "'a' ", "${oc.env:A, b}", "a\nb", "\uff11"]
PIECES = [*"[]{}:,'\"\\ .-_e", "a", "1", "0", "0.5", "null", "true", "${a}", "{a:", "[1", "'x'", ", "]


@pytest.mark.parametrize("text", EDGES)
def test_a_value_is_read_as_hydra_reads_it(text):
    assert outcome(our_value, text, refusal=Unreadable) == outcome(hydras_value, text)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_values_are_read_as_hydra_reads_them(seed):
    draw = random.Random(seed)
    texts = ["".join(draw.choices(PIECES, k=draw.randint(1, 6))) for _ in range(300)]
    texts = [text for text in texts if not re.fullmatch(r"-?\d+,\d+", text)]  # named as a decimal comma instead
    assert {text: outcome(our_value, text, refusal=Unreadable) for text in texts} == {
        text: outcome(hydras_value, text) for text in texts
    }


CONFIG = b"""
g: {t: 1.0, k: null, val_t: '${.t}', val_k: '${.k}', todo: '???', inner: {t: 2}, same: '${shared}', l: [1, {t: 3}]}
shared: {t: 0.5}
alias: ${shared}
"""
NAMES = words("""
    g g.t g.k g.val_t g.val_k g.todo g.inner g.inner.t g.same g.l g.l.0 g.l.1 g.l.1.t g.l.5 g.l.x g.new g.k.t
    g.t.t g.new.t shared shared.t alias alias.t alias.new new g..t g/t
""")
VALUES = words("""
    0.5 1.0 null x ??? ${shared.t} [2] {} {t:7} {new:7} {t:???} {inner:{t:7}} {inner:{new:7}} {inner:[1]}
    {k:{new:7}} {same:{t:7}} {same:{new:7}} {t:${shared.t},k:5}
""")


def hydras_config(arguments):
    config = OmegaConf.create(CONFIG.decode())
    OmegaConf.set_struct(config, True)
    ConfigLoaderImpl._apply_overrides_to_config(PARSER.parse_overrides(arguments), config)
    return OmegaConf.to_container(config)


def our_config(arguments):
    tree = parse(CONFIG, "c.yaml")
    for override in map(Override.parse, arguments):
        if refusal := override.refusal(tree):
            raise Unreadable("", refusal[0])
        tree = override.apply(tree)
    return plain(tree)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_overrides_have_hydras_effect(seed):
    draw = random.Random(seed)

    def argument():
        prefix, name = draw.choice(["", "", "+", "++", "~"]), draw.choice(NAMES)
        return f"~{name}" if prefix == "~" and draw.random() < 0.7 else f"{prefix}{name}={draw.choice(VALUES)}"

    for _ in range(100):
        arguments = [argument() for _ in range(draw.randint(1, 2))]
        assert outcome(our_config, arguments, refusal=Unreadable) == outcome(hydras_config, arguments), arguments


SCALARS = words("""
    1e-5 8E-1 1.5e3 1_0e1 .5 .5e3 .5e+3 5. 010 0o10 0x1F 0b11 1_000 1:30 1:30.5 +1 -.inf .NaN yes No ON y ~ Null None
    2024-01-02 2024-01-02T03:04:05Z '1e-5' "1" 0,9 1e 0x
""")


@pytest.mark.parametrize(
    "text",
    [
        *(f"a: {scalar}" for scalar in SCALARS),
        "a: !!str 1\nb: !!float 1",
        "a: &a {x: 1, y: 1}\nb: {x: 2, <<: *a}\nc: {<<: *a, x: 2}",
        "a: &a {x: 1}\nb: &b {x: 2, y: 2}\nc: {<<: [*a, *b]}",
        "a: &a {x: 1}\nb: &b {x: 2}\nc: {<<: *a, <<: *b}",
        "a: &a {s: {x: 1, y: 1}}\nb: {<<: *a, s: {x: 2}}",
        "a: &a {x: 1}\nb: [{<<: *a, y: 2}]\nc: {'<<': *a}",
        "a: {<<: 1}",
        "a: [{x: 1, x: 2}]",
        "a:\t1",
        "a: 1\t# comment",
        "a: '\t' # \t",
        '{\n\t"a": 1\n}',
        '{"a":1e-05,"b":[true,null],"c":"\\u00e9\\/"}',
        "a: 1\n---\n",
        "---\na: 1\n...\n",
    ],
)
def test_yaml_is_read_as_omegaconf_reads_it(text):
    ours = outcome(lambda: plain(parse(text.encode(), "c.yaml")), refusal=Unreadable)
    assert ours == outcome(lambda: OmegaConf.to_container(OmegaConf.create(text)))


REFERRED = """
n: 3
f: 0.5
word: t
nothing: null
todo: ???
s: {t: 0.25, up: '${..n}', near: '${.t}'}
alias: ${s}
l: [1, '${f}', {t: '${..0}'}]
loop: ${loop}
"""
REFERENCES = words("""
    n f word nothing todo s s.t s.up alias alias.up alias.near l[0] l.1 l[2].t l[3] loop gone n.t ..n .n ...n
""")


@pytest.mark.parametrize("seed", SEEDS)
def test_random_interpolations_resolve_as_in_omegaconf(seed):
    # NeMo-RL's resolvers, for numbers alone. Its own functions are replayed from the conformance recordings.
    for name, function in {"add": lambda a, b: a + b, "div": lambda a, b: a / b, "max": max}.items():
        OmegaConf.register_new_resolver(name, lambda a, b, f=function: f(a + 0, b + 0), replace=True)
    draw = random.Random(seed)

    def expression(depth):
        name = draw.choice(REFERENCES)
        if depth == 0:
            return draw.choice([f"${{{name}}}", "${n}", "${f}", "2", "0"])
        a, b = expression(depth - 1), expression(draw.randrange(depth))
        return draw.choice(
            [
                *(f"${{{resolver}:{a},{b}}}" for resolver in ("add", "div", "max")),
                f"${{oc.select:'{name}',{a}}}",
                f"${{oc.decode:${{oc.env:RL_SAMPLING_UNSET,{a}}}}}",
                f"x{a}",
                "${s.${word}}",
            ]
        )

    def omegaconfs(text):
        value = OmegaConf.create(text).g.x
        return OmegaConf.to_container(value) if OmegaConf.is_config(value) else value

    for _ in range(60):
        text = f'{REFERRED}g:\n  n: 4\n  x: "{expression(draw.randint(0, 2))}"'
        ours = outcome(lambda text: resolve(parse(text.encode(), "c.yaml"), "g.x").value, text, refusal=Unreadable)
        assert ours == outcome(omegaconfs, text), text.splitlines()[-1]
