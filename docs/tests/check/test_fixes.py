"""A fix clears its finding, keeps the user's intent where it can, and says so where it cannot."""

import random

import pytest

from rl_sampling.frameworks.registry import FRAMEWORKS

G, R = "policy.generation.", "actor_rollout_ref.rollout."
PIN, VERL, TRL = ["base.yaml"], ["--target", "verl/vllm@0.9.1"], ["--target", "trl/grpo-vllm@1.21.0"]
REMAINS = "(another finding then remains: full-vocabulary-trainer)"
VALUES = {
    "temperature": [0.0, 0.001, 0.7, 3.0],
    "top_p": [0.0, 0.9, 1.5],
    "top_k": ["null", -1, 0, 1, 50],
    "min_p": [0.1],
    "repetition_penalty": [1.2],
    "presence_penalty": [1.5],
    "do_sample": ["false"],
}
PREFIXES = {
    "nemo-rl": [f"++{G}"],
    "verl": [f"++{R}", f"++{R}", f"++{R}val_kwargs."],
    "trl": ["", "", "generation_kwargs."],
}


def random_launch(seed):
    draw = random.Random(seed)
    framework = draw.choice(list(FRAMEWORKS))
    release = draw.choice(draw.choice(FRAMEWORKS[framework].releases.ranges()))
    path = draw.choice(FRAMEWORKS[framework].adapter.paths(release))
    keys = draw.sample(list(VALUES), draw.randint(1, 3))
    values = [f"{draw.choice(PREFIXES[framework])}{key}={draw.choice(VALUES[key])}" for key in keys]
    if framework != "nemo-rl":
        return ["--target", f"{framework}/{path}@{release}", *values]
    backend, _, gym = path.partition("-")  # as keys, since a fix may change the backend
    return [
        *PIN,
        "--target",
        f"nemo-rl@{release}",
        f"{G}backend={backend}",
        f"+env.should_use_nemo_gym={bool(gym)}",
        *values,
    ]


def names(overrides):
    """The keys that these overrides set."""
    return {text.lstrip("+").partition("=")[0] for text in overrides if not text.startswith("~")}


@pytest.mark.parametrize("seed", range(150))
def test_every_finding_of_a_random_launch_has_a_fix_that_clears_it(check, base, seed):
    arguments = random_launch(seed)
    result = check(*arguments)
    assert result.code < 2
    assert "does not say why" not in " ".join(finding["message"] for finding in result.findings)
    before = {(finding["id"], finding["key"]) for finding in result.findings}
    for finding in result.findings:
        if finding["verdict"] == "unchecked":
            continue
        assert finding["overrides"] or finding["drop"] or finding["cured_in"], (arguments, finding)
        if finding["overrides"] or finding["drop"]:
            after = check(*(text for text in arguments if text not in finding["drop"]), *finding["overrides"])
            assert after.code < 2
            assert (finding["id"], finding["key"]) not in {(f["id"], f["key"]) for f in after.findings}
            new = [f for f in after.findings if (f["id"], f["key"]) not in before]
            assert not any(f["verdict"] == "fails" or f["key"] in names(finding["overrides"]) for f in new)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ([*TRL, "generation_kwargs={top_p:0.9,stop:x}"], "remove generation_kwargs.top_p and set top_p=0.9 top_k=512"),
        ([*TRL, "generation_kwargs={do_sample:true,stop:x}"], "remove generation_kwargs.do_sample"),
        ([*VERL, f"{R}val_kwargs.temperature=1", f"{R}val_kwargs.top_k=20.0"], f"set {R}val_kwargs.top_k=20"),
        (["eval.yaml", "generation.backend=sglang", "--target", "nemo-rl@0.7.0"], "set generation.backend=vllm"),
        (["eval.yaml", "--target", "nemo-rl/sglang@0.7.0"], "set generation.backend=vllm"),
        ([*PIN, f"{G}min_p=0.1"], f"drop {G}min_p=0.1 (changes the experiment)"),
        ([*TRL, "vllm_mode=sever"], "set vllm_mode=server"),
        ([*VERL, f"{R}logprobs_mode=procesed_logprobs"], f"set {R}logprobs_mode=processed_logprobs"),
        (
            [*VERL, f"+{R}top_p=0.9"],
            f"write {R}top_p=0.9 in place of +{R}top_p=0.9 {REMAINS}",
        ),
        (
            [*TRL, "top_k=512", "vllm_guided_decoding_regex=yes"],
            "remove vllm_guided_decoding_regex and set vllm_structured_outputs_regex=yes",
        ),
        ([*PIN, f"{G}top_k=0"], f"set {G}top_k=null"),
        ([*VERL, f"{R}temprature=0.6"], f"write {R}temperature=0.6 in place of {R}temprature=0.6"),
        ([*VERL, f"{R}topp=0.9"], f"write {R}top_p=0.9 in place of {R}topp=0.9 {REMAINS}"),
        (
            ["--target", "trl/grpo-vllm@1.16.0", "top_k=50"],
            "move to TRL 1.17.1; or set top_k=0 (changes the experiment)",
        ),
    ],
)
def test_a_fix_keeps_what_it_can(check, write, base, arguments, fix):
    write("eval.yaml", {"eval": {}, "generation": {"backend": "vllm", "temperature": 0, "top_p": 1, "top_k": -1}})
    assert [finding["fix"] for finding in check(*arguments).findings] == [fix]


def test_a_missing_key_is_added_and_nothing_else_is_reset(check, write):
    file = write("c.yaml", "policy: {generation: {backend: vllm, temperature: 0.7, top_p: 0.9}}")
    (finding,) = check(file, "--target", "nemo-rl@0.7.0").findings
    assert (finding["overrides"], finding["changes_experiment"]) == ([f"+{G}top_k=null"], False)


def test_an_unread_key_is_removed_and_the_real_one_kept(check, base):
    unread = f"{G}vllm_kwargs.override_generation_config.top_p"
    mode = f"+{G}vllm_cfg.logprobs_mode=processed_logprobs"
    (finding,) = check(base, mode, f"{G}top_p=0.9", f"+{unread}=0.5").findings
    assert finding["overrides"] == [f"~{unread}"]


def test_a_release_that_cures_a_finding_is_named_with_the_keys_that_it_requires(check, write):
    file = write(
        "c.yaml", "grpo: {}\npolicy: {generation: {backend: megatron, temperature: 0.7, top_p: 1, top_k: null}}"
    )
    (finding,) = check(file, "--target", "nemo-rl@0.7.0").findings
    assert (finding["cured_in"], finding["changes_experiment"]) == ("7ea279ab", False)
    assert f"+{G}val_top_p=" in finding["fix"]


def test_no_fix_is_searched_for_among_very_many_findings(check, write, base):
    file = write("c.yaml", "defaults: base.yaml\n" + "".join(f"s{n}: {{top_p: 0.5}}\n" for n in range(60)))
    assert [finding["fix"] for finding in check(file).findings] == [f"remove s{n}.top_p" for n in range(60)]


def test_a_fix_that_can_be_judged_comes_before_one_that_cannot(check):
    result = check("--target", "trl@0.26.2", "top_p=0.95", "top_k=64", "generation_kwargs={max_time:30,max_length:9}")
    assert result.findings[0]["fix"] == "set top_p=1.0 top_k=null (changes the experiment)"
