"""What is not known makes a verdict `unchecked` only where an ordinary value would change it."""

import json
import os
from pathlib import Path

import pytest

GYM = "base.yaml --target nemo-rl@7ea279ab +env.should_use_nemo_gym=true"
SERVED = "trl grpo --use_vllm --vllm_mode server"
FILTERED = f"{SERVED} --top_p 0.9 --top_k 50"
ASYNC = "python train.py --max_staleness 2 --top_k 50"
#: Launches that once passed, or got a wrong fix. Their verdicts are model-labelled.
CASES = json.loads(Path(__file__).with_name("cases-assumptions.json").read_text())


def outcome(result):
    return " ".join([result.verdict, *(finding["id"] for finding in result.findings)])


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--target trl@0.24.0 temperature=1.0", "unchecked unknown-checkpoint"),
        ("--target trl@0.24.0 temperature=0.9 top_p=0.9", "mismatch kept-set-replay"),
        ("--target trl@0.24.0 temperature=0.9 top_p=0.9 --ignore kept-set-replay", "unchecked unknown-checkpoint"),
        ("--target trl@0.24.0 use_vllm=true", "ok"),
        ("--target trl@0.26.2 temperature=1.0", "ok"),
        ("--target trl@1.21.0 temperature=1.0", "ok"),
        ("--target trl/async-grpo@1.9.2 temperature=1.0", "unchecked unknown-checkpoint"),
        ("--target trl/async-grpo@1.10.0 temperature=1.0", "ok"),
        (GYM, "unchecked unknown-checkpoint"),
        (f"{GYM} +policy.generation.min_p=0.1", "ignored unread-keys"),
        (f"{GYM} +policy.generation.vllm_kwargs.generation_config=vllm", "ok"),
    ],
)
def test_a_checkpoint_that_is_not_at_hand(check, base, arguments, expected):
    assert outcome(check(*arguments.split())) == expected


@pytest.mark.parametrize(("values", "verdict"), [({}, "ok"), ({"top_p": 0.8}, "mismatch")])
def test_its_fix_settles_it(check, write, values, verdict):
    arguments = ["--target", "trl@0.24.0", "temperature=1.0"]
    assert "--generation-config" in check(*arguments).findings[0]["fix"]
    assert check(*arguments, "--generation-config", write("generation_config.json", values)).verdict == verdict


@pytest.mark.parametrize(("is_marked", "expected"), [(True, "ok"), (False, "unchecked unknown-checkpoint")])
def test_a_cached_model_lacks_the_file_only_if_the_cache_says_so(check, write, monkeypatch, is_marked, expected):
    monkeypatch.setenv("HF_HUB_CACHE", os.path.abspath("hub"))
    write("hub/models--org--m/refs/main", "abc")
    write("hub/models--org--m/snapshots/abc/config.json", {"model_type": "llama"})
    if is_marked:
        write("hub/models--org--m/.no_exist/abc/generation_config.json", "")
    assert outcome(check("--target", "trl@0.24.0", "temperature=1.0", "model_name_or_path=org/m")) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("trl grpo --use_vllm --top_p 0.9 --temperature $(cat t)", "mismatch kept-set-replay"),
        ('trl grpo --top_p 0.9 --use_vllm "$(cat v)"', "mismatch kept-set-replay"),
        ("trl grpo --use_vllm --temperature $(cat t)", "unchecked unknown-value"),
        ("trl grpo --use_vllm --top_p $(cat p)", "unchecked unknown-value"),
        # The unknown one may well equal the other.
        ("""trl grpo --temperature $(cat t) --generation_kwargs '{"temperature": 0.5}'""", "unchecked unknown-value"),
        (f"vllm serve m --config c.yaml &\n{SERVED} --top_p 0.9", "mismatch kept-set-replay"),
        (f"vllm serve m --config c.yaml &\n{SERVED}", "unchecked unknown-value"),
        ("vllm serve m --config c.yaml &\ntrl grpo --use_vllm", "ok"),
    ],
)
def test_a_finding_that_holds_whatever_a_value_is_keeps_its_verdict(check, write, script, expected):
    assert outcome(check(write("run.sh", script), "--target", "trl@1.16.0")) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (FILTERED, "mismatch trl-server-mask"),
        (f"{SERVED} --temperature 0.7", "ok"),
        (f"trl vllm-serve --model m --return-sampling-mask &\n{FILTERED}", "ok"),
        (f"trl vllm-serve --model m --return-sampling-mask &\n{SERVED}", "fails kept-set-replay"),
        (
            f"trl vllm-serve --model m --logprobs-mode raw_logprobs &\n{SERVED} --temperature 0.7",
            "mismatch trl-server-flags",
        ),
        (f"vllm serve m --return-sampling-mask --enable-scale-out &\n{FILTERED}", "fails trl-server-flags"),
        (
            f'trl vllm-serve --return-sampling-mask --speculative_config \'{{"method": "mtp"}}\' &\n{FILTERED}',
            "fails trl-server-conflict",
        ),
        (f"{FILTERED} --vllm_structured_outputs_regex yes", "unchecked trl-server-mask"),
        (f"trl vllm-serve --model m &\n{FILTERED} --vllm_structured_outputs_regex yes", "fails trl-guards"),
        (ASYNC, "unchecked trl-server-mask"),
        (f"trl vllm-serve --model m &\n{ASYNC}", "fails trl-server-mask"),
        (f"trl vllm-serve --model m --return-sampling-mask &\n{ASYNC}", "ok"),
    ],
)
def test_a_server_that_is_not_seen_is_that_of_trls_command(check, write, script, expected):
    assert outcome(check(write("run.sh", script), "--target", "trl@1.21.0")) == expected


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(check, write, case):
    for name, text in case["files"].items():
        write(name, text)
    result = check(*case["args"])
    text = " ".join(result.text.split())
    assert result.verdict == case["verdict"], case["why"]
    assert [case[key] for key in ("says", "finding") if key in case and case[key] not in text] == []
    assert [case[key] for key in ("never_says", "fix_lacks") if key in case and case[key] in text] == []


def test_a_key_that_is_refused_whatever_it_holds_gets_a_fix(check, write):
    key = "actor_rollout_ref.rollout.min_p"
    script = write("run.sh", f"python -m verl.trainer.main_ppo actor_rollout_ref.rollout.name=vllm +{key}=$(cat p)")
    (finding,) = check(script, "--target", "verl@0.9.1").findings
    assert (finding["verdict"], finding["overrides"]) == ("fails", [f"~{key}"])
