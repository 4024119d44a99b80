"""`--all-releases` on a span tells the changes that bear on a config."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from rl_sampling.cli import main
from rl_sampling.frameworks.registry import FRAMEWORKS

ROLLOUT, GENERATION = "actor_rollout_ref.rollout.", "++policy.generation."
NEMO = str(Path(__file__).parents[2] / "guides/examples/base.yaml")
#: Ordinary launches, each with one thing that releases treat differently.
LAUNCHES = {
    "trl": [
        *([each] for each in ("use_vllm=true", "use_vllm=false")),
        *(
            ["use_vllm=true", *each.split()]
            for each in (
                "temperature=0.7",
                "top_k=null",
                "top_p=0.9",
                "top_p=0.9 top_k=20",
                "repetition_penalty=1.1",
                "vllm_mode=colocate vllm_enable_sleep_mode=true",
                "generation_kwargs.logprobs=5",
                "vllm_guided_decoding_regex=a",
            )
        ),
    ],
    "verl": [
        [f"{ROLLOUT}name=vllm", *(f"++{ROLLOUT}{each}" for each in words.split())]
        for words in (
            "temperature=0.7",
            "temperature=0",
            "top_k=20",
            "repetition_penalty=1.1",
            "min_p=0.1",
            "mode=sync",
            "val_kwargs.temperature=0.6",
            "temperature=0.7 calculate_log_probs=true",
        )
    ],
    "nemo-rl": [
        [NEMO, f"{GENERATION}{each}"]
        for each in ("temperature=0.7", "top_p=0.9", "top_k=0", "backend=megatron", "bad_words=[a]")
    ],
}


@pytest.fixture
def checked(capsys):
    def checked(target, *arguments):
        main(["check", "--format", "json", "--all-releases", "--target", target, *arguments])
        return json.loads(capsys.readouterr().out)["configs"]

    return checked


def told(configs):
    return [change["id"] for change in configs[-1]["upgrade"]["changes"]]


@pytest.mark.parametrize(
    ("settings", "ids"),
    [
        ("use_vllm=true temperature=0.7 top_k=null", ["weight", "null-top-k", "mode", "raw-logprobs"]),
        ("use_vllm=true vllm_mode=server", ["weight"]),
        ("use_vllm=true vllm_mode=server vllm_importance_sampling_correction=false", []),
        ("use_vllm=true vllm_mode=colocate vllm_enable_sleep_mode=true", ["weight", "sleep-mode"]),
        ("use_vllm=false", ["checkpoint"]),
    ],
)
def test_only_what_bears_on_the_config_is_told_worst_first(checked, settings, ids):
    assert told(checked("trl@0.23.1..1.9.2", *settings.split())) == ids


def test_a_default_that_changes_bears_only_on_a_config_that_leaves_it(checked):
    launch = [f"{ROLLOUT}name=vllm", "algorithm.rollout_correction.rollout_is=token"]
    assert "kept-logprobs" in told(checked("verl@0.8.0..0.9.0", *launch))
    assert "kept-logprobs" not in told(checked("verl@0.8.0..0.9.0", *launch, f"{ROLLOUT}calculate_log_probs=True"))


def test_the_text_has_what_the_json_has(checked, capsys):
    target, settings = "trl@0.23.1..1.9.2", ["use_vllm=true", "top_p=0.9"]
    *older, newest = checked(target, *settings)
    assert not any("upgrade" in each for each in older)
    main(["check", "--all-releases", "--target", target, *settings])
    text, weight = " ".join(capsys.readouterr().out.split()), newest["upgrade"]["changes"][0]
    assert (weight["since"], weight["effect"]) == ("0.26.0", "silent")
    assert [key for key in ("before", "after", "write", "doc") if weight[key].replace("`", "") not in text] == []
    assert "releases.html?framework=trl&release=0.23.1&to=1.9.2#upgrading-trl" in text


def test_each_path_has_its_own_changes(checked):
    configs = checked("nemo-rl@0.6.0..", "--all-paths", NEMO)
    by_path = {each["target"].partition("@")[0]: told([each]) for each in configs if "upgrade" in each}
    assert ("megatron" in by_path["nemo-rl/megatron"], "megatron" in by_path["nemo-rl/vllm"]) == (True, False)


@pytest.mark.parametrize(("framework", "launch"), [(name, launch) for name, own in LAUNCHES.items() for launch in own])
def test_no_verdict_gets_worse_without_a_change_that_says_why(checked, framework, launch):
    versions, unexplained = FRAMEWORKS[framework].releases.VERSIONS, []
    for older, newer in pairwise(checked(framework, *launch)):
        first = newer["ranges"][0]["releases"].split()[0]
        has_new_finding = {each["id"] for each in newer["findings"]} - {each["id"] for each in older["findings"]}
        span = f"{framework}@{versions[versions.index(first) - 1]}..{first}"
        if has_new_finding and older["verdict"] != "fails" and not told(checked(span, *launch)):
            unexplained.append((span, has_new_finding))
    assert unexplained == []
