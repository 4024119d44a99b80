"""Which release is checked."""

import os
import subprocess
from pathlib import Path

import pytest

from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.frameworks.trees import numbers

TRL = "use_vllm: true\nvllm_mode: colocate\ntop_p: 0.9\ntop_k: 50\n"
NEMO = "grpo: {}\npolicy: {generation: {backend: vllm, temperature: 0.6, top_p: 1, top_k: null}}\n"
TOP_K = ["actor_rollout_ref.rollout.name=vllm", "actor_rollout_ref.rollout.top_k=20"]


@pytest.fixture
def install(write, monkeypatch):
    def install(package, version):
        write(f"site/{package}-{version}.dist-info/METADATA", f"Name: {package}\nVersion: {version}\n")
        monkeypatch.syspath_prepend("site")

    return install


def nemo_tree(write, minor, pre_release=""):
    write("RL/nemo_rl/package_info.py", f'MAJOR = 0\nMINOR = {minor}\nPATCH = 0\nPRE_RELEASE = "{pre_release}"\n')
    return write("RL/examples/run.yaml", NEMO)


def test_the_target_comes_before_the_checkout_and_that_before_the_installed_release(check, write, install):
    write("trl/trl/trainer/__init__.py", "")
    write("trl/VERSION", "1.16.0")
    write("other/.git/HEAD", "")
    inside, outside = write("trl/a/run.yaml", TRL), write("other/run.yaml", TRL)
    install("trl", "1.20.0")
    assert check(inside, "--target", "trl@0.24.0").target == "trl/grpo-vllm@0.24.0"
    assert (check(inside).target, check(outside).target) == ("trl/grpo-vllm@1.16.0", "trl/grpo-vllm@1.20.0")
    assert ("checkout" in check(inside).release_from, "installed" in check(outside).text) == (True, True)


def test_a_parent_or_the_working_directory_may_lie_in_the_checkout(check, write, monkeypatch):
    nemo_tree(write, 4)
    assert check(write("mine.yaml", "defaults: RL/examples/run.yaml")).target == "nemo-rl/vllm@0.4.0"
    alone = Path(write("alone.yaml", NEMO)).resolve()
    monkeypatch.chdir("RL/examples")
    assert check(str(alone)).target == "nemo-rl/vllm@0.4.0"


@pytest.mark.parametrize(
    ("number", "verdict", "ranges"),
    [
        ("0.7.0", "ignored", ["0.7.0"]),
        ("0.9.0.dev", "mismatch", ["0.8.0 to 0.9.0"]),
        ("0.7.0.dev", "unchecked", ["0.6.1", "0.7.0"]),
        ("0.1", "mismatch", ["0.1"]),
        ("0.0.1", "unchecked", []),
        ("0.10.0.dev", "mismatch", ["0.9.1 to 0.10.0"]),
        ("0.99.0.dev", "unchecked", []),
    ],
)
def test_a_tree_with_no_sampling_code_goes_by_its_number(check, write, number, verdict, ranges):
    write("verl/version/version", number + "\n")
    result = check(*TOP_K)
    assert (result.verdict, [each["releases"] for each in result.ranges]) == (verdict, ranges)


@pytest.mark.parametrize(
    ("number", "releases"),
    [("1.17.0.dev0", ["1.16.0", "1.17.1"]), ("1.18.0.dev0", ["1.17.1", "1.20.0"]), ("9.0.0.dev0", ["9.0.0.dev0"])],
)
def test_a_number_that_was_never_released_lies_between_its_neighbours(number, releases):
    assert numbers.releases_numbered(FRAMEWORKS["trl"].releases, number) == releases


@pytest.mark.skipif("NEMO_RL_SRC" not in os.environ, reason="needs a clone of NeMo-RL")
@pytest.mark.parametrize("ref", ["v0.3.0", "v0.3.1", "v0.4.0", "v0.5.0", "v0.6.0", "v0.7.0", "7ea279ab"])
def test_each_real_release_is_recognised_and_raises_no_false_alarm(check, ref):
    archive = subprocess.check_output(["git", "-C", os.environ["NEMO_RL_SRC"], "archive", ref, "nemo_rl", "examples"])
    subprocess.run(["tar", "-x"], input=archive, check=True)
    configs = [config for config in check("examples").configs if config["verdict"] != "skipped"]
    assert {config["target"].partition("@")[2] for config in configs if config["target"]} == {ref.removeprefix("v")}
    ids = {(config["file"], finding["id"]) for config in configs for finding in config["findings"]}
    # That script rewrites its own config.
    ids = {(file, id) for file, id in ids if not (id == "unknown-value" and file.endswith("run_mopd_circle_count.sh"))}
    assert [file for file, id in ids if id != "unknown-checkpoint" and "sliding_puzzle" not in file] == []


def test_an_installed_vllm_is_the_one_assumed(check, write, install):
    file = write("run.yaml", TRL)
    assert check(file, "--target", "trl@1.21.0").verdict == "ok"
    install("vllm", "0.25.1")
    assert check(file, "--target", "trl@1.21.0").verdict == "mismatch"


def test_an_unknown_release_lists_each_ranges_verdict_and_can_be_ignored(check, write):
    file = write("run.yaml", NEMO)
    assert "0.3.0 to 0.4.0: mismatch; 0.5.0 to 0.7.0: ok" in check(file).findings[0]["message"]
    assert check(file, "--ignore", "unknown-release").verdict == "ok"


def test_a_release_that_lacks_the_backend_does_not_fit(check, write):
    result = check(write("run.yaml", NEMO.replace("vllm", "sglang")))
    assert result.ranges == [{"releases": "0.6.0 to 0.7.0", "verdict": "ok"}]


def test_all_releases_shows_each_range_whatever_the_target(check):
    result = check(*TOP_K, "--target", "verl@0.9.1", "--all-releases")
    assert [config["verdict"] for config in result.configs] == ["mismatch", "ignored", "mismatch"]
    assert "verl/vllm@0.7.1 to 0.10.0" in result.text


@pytest.mark.parametrize("target", ["trl@0.24", "trl==0.24.0", "trl@v0.24", "trl/grpo-vllm==0.24"])
def test_a_release_may_be_named_as_for_pip(check, write, target):
    assert check(write("run.yaml", TRL), f"--target={target}").target == "trl/grpo-vllm@0.24.0"


def test_a_span_has_one_verdict_only_if_its_releases_agree(check):
    assert check(*TOP_K, "--target", "verl@0.8..").ranges == [{"releases": "0.8.0 to 0.10.0", "verdict": "mismatch"}]
    assert [finding["id"] for finding in check(*TOP_K, "--target", "verl@0.7..0.8").findings] == ["unknown-release"]


def test_all_releases_keeps_to_a_span(check):
    result = check(*TOP_K, "--target", "verl@0.7.0..0.9.0", "--all-releases")
    assert [config["ranges"] for config in result.configs] == [
        [{"releases": "0.7.0", "verdict": "ignored"}],
        [{"releases": "0.7.1 to 0.9.0", "verdict": "mismatch"}],
    ]


@pytest.mark.parametrize(("span", "said"), [("0.9.0..0.7.0", "older one first"), ("0.7.0..0.99", "verl@0.99")])
def test_a_span_that_is_backwards_or_not_covered_is_refused(check, span, said):
    result = check(*TOP_K, "--target", f"verl@{span}")
    assert result.code == 2 and said in result.errors


def test_a_default_that_a_fork_of_trl_changes_is_inherited_and_pointed_at(check, write):
    write("trl/trainer/__init__.py", "")
    write("VERSION", "0.22.2")
    fields = "    top_p: float = field(\n        default=0.9,\n    )\n    temperature: float = 1.0\n"
    write("trl/trainer/grpo_config.py", f"\nclass GRPOConfig:\n{fields}")
    result = check("--use_vllm", "--ignore", "changed-code")
    (finding,) = result.findings
    assert (result.written["top_p"], finding["verdict"], finding["line"]) == (0.9, "mismatch", 3)
    assert check("--use_vllm", "--top_p", "1.0", "--ignore", "changed-code").written["top_p"] == 1
