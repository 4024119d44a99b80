"""Commits between releases, from clones. A pair is the commit that brought a behaviour, and its parent."""

import os
import subprocess

import pytest

CLONES = {"trl": "TRL_SRC", "verl": "VERL_SRC", "nemo_rl": "NEMO_RL_SRC"}
ROLLOUT = "actor_rollout_ref.rollout"
TEMPERED = "--use_vllm --temperature 0.8"
NEMO = "examples/configs/grpo_math_1B.yaml policy.generation"


@pytest.mark.parametrize(
    ("package", "commit", "arguments", "verdict"),
    [
        ("trl", "69ad852e", "--use_vllm --temperature 0.7", "mismatch"),
        ("trl", "afcf0818c", f"{TEMPERED} --vllm_mode server", "mismatch"),
        ("trl", "0a881bcee~", f"{TEMPERED} --vllm_mode server", "mismatch"),
        ("trl", "0a881bcee", f"{TEMPERED} --vllm_mode server", "ok"),
        ("trl", "12fc85fd1~", f"{TEMPERED} --vllm_mode server", "ok"),
        ("trl", "12fc85fd1", f"{TEMPERED} --vllm_mode server", "mismatch"),
        ("trl", "5c0889757~", "--use_vllm", "mismatch"),
        ("trl", "5c0889757", "--use_vllm", "ok"),
        ("verl", "f65fd72c0~", f"{ROLLOUT}.name=vllm {ROLLOUT}.top_k=20", "ignored"),
        ("verl", "f65fd72c0", f"{ROLLOUT}.name=vllm {ROLLOUT}.top_k=20", "mismatch"),
        ("verl", "16a13d836~", f"{ROLLOUT}.temperature=0.7", "ok"),
        ("verl", "16a13d836", f"{ROLLOUT}.temperature=0.7", "mismatch"),
        ("nemo_rl", "e2f48a997~", f"{NEMO}.top_p=0.9", "fails"),
        ("nemo_rl", "e2f48a997", f"{NEMO}.top_p=0.9", "ok"),
    ],
)
def test_a_commit_has_the_behaviour_of_its_own_code(check, package, commit, arguments, verdict):
    if CLONES[package] not in os.environ:
        pytest.skip(f"needs a clone in {CLONES[package]}")
    folders = [package, "examples/configs"] if package == "nemo_rl" else [package]
    archive = subprocess.check_output(["git", "-C", os.environ[CLONES[package]], "archive", commit, *folders])
    subprocess.run(["tar", "-x"], input=archive, check=True)
    assert check(*arguments.split(), "--ignore", "changed-code").verdict == verdict
