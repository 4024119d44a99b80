"""Input that expands, or that Python cannot print, is refused with its cause. Unrefused, most of these never end."""

import pytest

G = "policy.generation"


def using(value, rest=""):
    return f"defaults: base.yaml\npolicy:\n  generation:\n    top_p: {value}\n{rest}"


def ladder(first, rung, count=40):
    """`r0` is `first`, and each further key is `rung` with `@` for the name of the key before."""
    return f"r0: {first}\n" + "".join(f"r{i + 1}: {rung.replace('@', f'r{i}')}\n" for i in range(count))


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(30))
IN_A_LIST = "l:\n- x\n" + "".join(f"- ${{l[{i}]}}${{l[{i}]}}\n" for i in range(40))
LONG = "x" * 100_000

REFUSED = {
    "a large file": ("# " + "x" * 2**20, "limit of 1 MiB"),
    "deep lists": ("a: " + "[" * 60 + "]" * 60, "limit of 50 levels"),
    "endless brackets": ("a: " + "[" * 100_000, "nest"),
    "many values": ("a: [" + "1," * 60_000 + "]", "limit of 50,000"),
    "many documents": ("---\n" * 60_000, "limit of 50,000"),
    "an alias in itself": ("a: &a [*a]", "an alias contains itself"),
    "aliases of lists": (ALIASES, "limit of 50,000"),
    "aliases of a long text": (f"a: &a {LONG}\nb: [{'*a,' * 20_000}]", "limit of 1 MiB, with aliases"),
    "aliases of a long key": (f"a: &a {LONG}\nb: [{'{*a : 1},' * 10_000}]", "limit of 1 MiB, with aliases"),
    "doubling text": (using("${r40}", ladder("x", "${@}${@}")), "past the limit"),
    "doubling nothing": (using("${r40}", ladder("''", "${@}${@}")), "past the limit"),
    "through a list": (using("${l[40]}", IN_A_LIST), "past the limit"),
    "through a computed key": (using("${r40}", "e: ''\n" + ladder("x", "${${e}@}${${e}@}")), "cannot resolve"),
    "through a default": (using("${r40}", ladder("x", "${oc.select:no,${@}${@}}")), "past the limit"),
    "through decoding": (using("${r40}", ladder("x", "${oc.decode:'\\${@}\\${@}'}")), "past the limit"),
    "through computed lists": (using("${r40}", ladder("x", "${oc.select:no,[${@},${@}]}")), "past the limit"),
    "a section as text": (using("x${s}${s}", f"s: {{a: {LONG}}}"), "limit of 5,000 characters"),
    "a long text, repeated": (using("${t}" * 200, f"t: {LONG}"), "limit of 5,000 characters"),
    "a long expression": (using("${add:1,1}" * 10_000), "limit of 5,000 characters"),
    "nested expressions": (using("${add:1," * 500 + "1" + "}" * 500), "cannot resolve"),
    "a long chain": (using("${r60}", ladder(1, "${@}", 60)), "limit of 50 levels"),
    "multiplied text": (using("${mul:${t},4000000000}", "t: x"), "mul takes two numbers"),
    "a multiplied list": (using("${mul:${l},4000000000}", "l: [1]"), "mul takes two numbers"),
    "repeated squaring": (using("${r40}", ladder(9, "${mul:${@},${@}}")), "past the limit"),
    "a long hexadecimal": (using("0x" + "f" * 5000), "limit of 100 digits"),
    "a long decimal": (using("9" * 5000), "limit of 100 digits"),
    "a long integer in a list": (using(f"[0b{'1' * 20_000}]"), "limit of 100 digits"),
    "a long integer in base 60": (using("1" + ":59" * 100_000), "limit of 100 digits"),
    "a long float in base 60": (using("1" + ":59" * 1000 + ".5"), "cannot read this value as float"),
    "a date as a date": (using("!!timestamp 2024-01-02"), "cannot read this value as timestamp"),
    "bytes": (using("!!binary eA=="), "cannot read this value as binary"),
    "one parent many times": (f"defaults: [{'base.yaml,' * 20_000}]", "limit of 100 parents"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_file_past_a_limit_is_refused(check, write, base, text, cause):
    result = check(write("c.yaml", text))
    assert (result.code, result.configs) == (2, [])
    assert cause in result.errors
    assert len(result.errors) < 500


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        (f"{G}.top_k={'9' * 5000}", "limit of 100 digits"),
        (f"++{G}.x={'[' * 5000}", "limit of 50 levels"),
        (f"++{G}{'.x' * 5000}=1", "limit of 50 levels"),
    ],
    ids=["digits", "value", "key"],
)
def test_an_override_past_a_limit_is_refused(check, base, override, cause):
    result = check(base, override)
    assert (result.code, cause in result.errors) == (2, True)


def test_a_chain_of_parents_has_a_limit(check, write, base):
    for number in range(60):
        write(f"{number}.yaml", f"defaults: {number - 1}.yaml" if number else "defaults: base.yaml")
    assert check("40.yaml").verdict == "ok"
    assert "limit of 50 files" in check("59.yaml").errors


def test_merging_into_references_has_a_limit(check, write, base):
    """Each merge copies the section that is referred to, which here holds two copies of the one before."""
    write("parent.yaml", "defaults: base.yaml\n" + ladder("{a: 1}", "{a: '${@}', b: '${@}'}"))
    result = check(write("c.yaml", "defaults: parent.yaml\n" + ladder("{}", "{a: {}, b: {}}")))
    assert (result.code, "expands past the limit of 50,000" in result.errors) == (2, True)


def test_a_date_is_text(check, write, base):
    result = check(write("c.yaml", using("1.0\n    vllm_cfg: {logprobs_mode: 2024-01-02}")))
    assert result.code == 1
    assert "logprobs_mode='<hidden>' is not one of its modes" in result.findings[0]["message"]  # only text is quoted
