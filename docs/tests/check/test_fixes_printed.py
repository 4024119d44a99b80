"""Every fix, as it is printed, clears its finding on every release that it is printed for."""

import json
import re
import shlex
from functools import cache

import pytest

from rl_sampling.cli import main
from rl_sampling.frameworks.registry import FRAMEWORKS

G, R = "policy.generation.", "actor_rollout_ref.rollout."
SAMPLING = ["temperature=0.7", "temperature=0", "top_p=0.9", "top_k=50", "top_k=1", "top_k=0", "top_p=0.9 top_k=20"]
SAMPLING += ["repetition_penalty=1.1", "temperature=0.6 top_k=-1"]
TRL_ONLY = [
    "use_vllm=true vllm_mode=colocate vllm_enable_sleep_mode=true",
    "use_vllm=true use_liger_kernel=true vllm_importance_sampling_correction=true temperature=0.7",
    "use_vllm=true vllm_mode=colocate generation_kwargs.seed=1 generation_kwargs.logprobs=5",
    "use_vllm=true generation_kwargs.temperature=0.5",
    "use_vllm=true vllm_structured_outputs_regex=yes",
    "generation_kwargs.do_sample=false",
    "top_k=null min_p=0.1",
    "max_staleness=2 top_p=0.9",
]
TRL = [
    *TRL_ONLY,
    *(
        f"{engine} {values}"
        for engine in ("", "use_vllm=true", "use_vllm=true vllm_mode=server")
        for values in SAMPLING
    ),
]
VERL = [
    *(f"{R}name={engine} {values}" for engine in ("vllm", "sglang") for values in SAMPLING),
    f"{R}name=vllm temperature=0.7 {R}calculate_log_probs=True",
    f"{R}name=vllm val_kwargs.top_p=0.7",
    f"{R}name=vllm do_sample=False",
    f"{R}name=vllm n=8 full_determinism=True",
    f"{R}name=sglang n=8 mode=async engine_kwargs.sglang.enable_deterministic_inference=True",
    f"{R}name=vllm mode=async ++actor_rollout_ref.model.lora_rank=8 checkpoint_engine.backend=nccl",
]
NEMO_RL = [
    f"{path} {values}"
    for path in ("backend=vllm", "backend=megatron", "backend=sglang", "++env.should_use_nemo_gym=true")
    for values in SAMPLING
]


def prefixed(words, prefix):
    return [word if word.startswith((prefix, "+")) else f"++{prefix}{word}" for word in words.split()]


def as_flags(words):
    return [part for word in words.split() for part in f"--{word}".split("=")]


LAUNCHES = [
    *(["trl", *words.split()] for words in TRL),
    *(["trl", *as_flags(words)] for words in TRL if "." not in re.sub(r"=\S*", "", words) and "null" not in words),
    *(["verl", *prefixed(words, R)] for words in VERL),
    *(["nemo-rl", "base.yaml", *prefixed(words, G)] for words in NEMO_RL),
]


@pytest.fixture
def by_release(capsys, base):
    """Check a launch on every release, and give each result with its versions."""

    def by_release(framework, arguments):
        assert main(["check", "--format", "json", "--all-releases", "--target", framework, *arguments]) < 2
        results = json.loads(capsys.readouterr().out)["configs"]
        return [(versions(framework, result["ranges"][0]["releases"]), result["findings"]) for result in results]

    return by_release


def versions(framework, labels):
    return FRAMEWORKS[framework].releases.within(labels.replace(" to ", "..").replace(",", ""))


def followed(arguments, fix):
    """Do what a fix says. Give the new arguments, and the release to move to. Advice in words gives None."""
    move = ""
    for step in fix.split(" and "):
        verb, _, rest = step.partition(" ")
        written, _, replaced = rest.partition(" in place of ")
        if verb == "move":
            move = rest.split()[-1]
        elif verb == "remove" and "checkpoint" not in rest:
            arguments = [*arguments, *(f"~{name}" for name in rest.split())]
        elif verb == "drop":
            arguments = [word for word in arguments if word not in shlex.split(rest)]
        elif verb == "set" or replaced:
            arguments = [*(word for word in arguments if word not in shlex.split(replaced)), *shlex.split(written)]
        else:
            return None, ""
    return arguments, move


def assert_cleared(finding, before, after, remarks):
    """The finding is gone, and each that is left was there before or is named. None is new greedy training."""
    left = [each for each in after if each["verdict"] != "unchecked"]
    same = [each for each in left if (each["id"], each["key"]) == (finding["id"], finding["key"])]
    assert [each for each in same if each["verdict"] != "fails" or each["message"] == finding["message"]] == []
    others = {each["id"] for each in before if each["key"] != finding["key"] or each["id"] != "greedy-training"}
    assert [each["id"] for each in left if each["id"] not in others and each["id"] not in remarks] == []
    assert "greedy-training" not in remarks


@pytest.mark.parametrize("launch", LAUNCHES, ids=" ".join)
def test_a_printed_fix_clears_its_finding(by_release, launch):
    framework, *arguments = launch

    @cache
    def findings_after(*changed):
        return {version: found for span, found in by_release(framework, changed) for version in span}

    for own, findings in by_release(framework, arguments):
        for finding in (each for each in findings if each["verdict"] != "unchecked"):
            assert " 1 times its probability" not in finding["message"]
            assert "was found that clears" not in finding["fix"]
            for printed in finding["fix"].split("; or "):
                fix, _, remarks = printed.removesuffix(")").partition(" (")
                changed, move = followed(arguments, fix)
                only = re.search(r"only on ([^;]+)", remarks)
                printed_for = versions(framework, only[1]) if only else own
                for version in [] if changed is None else [move] if move else printed_for:
                    others = [each for each in findings if each is not finding]
                    assert_cleared(finding, others, findings_after(*changed)[version], remarks)


def test_a_fix_that_works_on_some_releases_names_them(check):
    result = check("--target", "trl@0.23.0..0.27.0", "--use_vllm", "--temperature", "0.7")
    assert result.findings[0]["fix"].split("; or ") == [
        "move to TRL 0.27.1",
        "set --vllm_importance_sampling_correction false (changes the experiment)",
        "set --vllm_mode colocate (only on 0.24.0 to 0.27.0)",
    ]


@pytest.mark.parametrize(("engine", "fix"), [("true", "set --top_k -1"), ("false", "set --top_k 0")])
def test_a_command_line_gets_an_off_value_that_it_takes(check, engine, fix):
    assert check("--target", "trl@0.17.0", "--use_vllm", engine).findings[0]["fix"].startswith(fix)


def test_every_value_that_a_checkpoint_adds_is_named(check, write):
    write("model/generation_config.json", {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "eos_token_id": 2})
    (finding,) = check("--target", "trl@0.24.0", "--temperature", "1.0", "--model_name_or_path", "model").findings
    assert "remove temperature, top_p from the checkpoint's generation_config.json" in finding["fix"]


@pytest.mark.parametrize(
    ("arguments", "quoted", "unquoted"),
    [
        ("trl/grpo-vllm@0.25.1 --vllm_mode colocate", "a token's weight is typically", "multiply to"),
        ("trl/grpo-vllm@0.26.0 --vllm_mode colocate", "100 tokens multiply to", "typically"),
        (
            "trl/grpo-vllm@0.26.0 --vllm_mode colocate --vllm_importance_sampling_mode token_truncate",
            "typically",
            "multiply to",
        ),
        ("trl/grpo-vllm@0.24.0 --vllm_mode colocate --use_liger_loss", "sampling_logp_difference", "typically"),
        ("trl/grpo-vllm@0.25.0..0.26.2 --vllm_mode colocate", "typically", "multiply to"),
        ("trl/async-grpo@1.16.0", "typically", "sampling_logp_difference"),
    ],
)
def test_only_an_effect_that_the_release_has_is_quoted(check, arguments, quoted, unquoted):
    message = check("--target", *arguments.split(), "--top_p", "0.9").findings[0]["message"]
    assert (quoted in message, unquoted in message) == (True, False)
