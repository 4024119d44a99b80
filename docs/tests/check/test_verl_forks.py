"""A fork's own defaults, keys, entry points and agent loops. With none of verl's code, a tree goes by number."""

import pytest

ROLLOUT = "actor_rollout_ref.rollout"
MAIN = '\n@hydra.main(config_path="config", config_name="mine")\ndef main(config):\n    run_ppo(config)\n'


@pytest.fixture
def launch(check, write):
    def launch(words, *options, entry="verl.trainer.main_ppo"):
        result = check(write("scripts/run.sh", f"python3 -m {entry} {ROLLOUT}.name=vllm {words}\n"), *options)
        result.ids = [finding["id"] for finding in result.findings]
        return result

    write(".gitignore", "")
    write("lib/verl/version/version", "0.7.1")
    return launch


def test_a_changed_default_is_inherited_and_pointed_at(launch, write):
    write("lib/verl/trainer/config/rollout/rollout.yaml", "temperature: 1.0\ntop_p: 0.95\n")
    for options in ([], ["--target", "verl@0.9.1"]):
        (finding,) = launch("", *options).findings
        assert (finding["verdict"], finding["file"], finding["line"]) == (
            "mismatch",
            "lib/verl/trainer/config/rollout/rollout.yaml",
            2,
        )
    assert launch(f"{ROLLOUT}.top_p=1").verdict == "ok"


def test_a_changed_switch_is_inherited(launch, write):
    assert launch(f"{ROLLOUT}.top_p=0.9").verdict == "mismatch"
    write("lib/verl/trainer/config/ppo_trainer.yaml", "trainer: {val_only: true}\n")
    assert launch(f"{ROLLOUT}.top_p=0.9").verdict == "ok"


def test_a_plus_is_refused_only_for_a_key_that_the_composed_config_has(launch, write):
    words = "+algorithm.rollout_correction.rollout_is_threshold=2.0"
    write("lib/verl/trainer/config/algorithm/rollout_correction.yaml", "rollout_is_threshold: 2.0\n")
    for package, ids in [("algorithm.rollout_correction", ["verl-key-exists"]), ("elsewhere", [])]:
        write("lib/verl/trainer/config/ppo_trainer.yaml", f"defaults:\n- algorithm@{package}: rollout_correction\n")
        assert launch(words).ids == ids


def test_a_key_from_any_file_that_the_fork_composes_is_not_refused(launch, write):
    write("lib/verl/trainer/config/ppo_trainer.yaml", f"defaults:\n- tools@{ROLLOUT}: search\n")
    write("lib/verl/version/version", "0.4.1")
    write("lib/verl/trainer/config/tools/search.yaml", "max_turns: 2\n")
    assert launch(f"{ROLLOUT}.max_turns=4").verdict == "ok"
    assert launch(f"{ROLLOUT}.max_calls=4").ids == ["verl-no-such-key"]


def test_a_failure_does_not_stand_where_an_own_program_handles_its_key(launch, write):
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    for code, verdict in [("", "fails"), (f"searches = config.{ROLLOUT}.pop('searches')\n", "unchecked")]:
        write("src/main.py", code + MAIN)
        assert launch(f"+{ROLLOUT}.searches=2", entry="src.main").verdict == verdict


def test_code_for_validation_alone_takes_the_verdict_only_if_the_launch_asks_something_of_it(launch, write):
    write("src/main.py", f"def _validate():\n    request['temperature'] = 0.6\n{MAIN}")
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    result = launch("", entry="src.main")
    assert (result.verdict, result.validation, "src/main.py:2" in result.notes[0]) == ("ok", None, True)
    assert [key for key in result.written if key.startswith("val_")] == []
    assert launch(f"{ROLLOUT}.val_kwargs.temperature=0", entry="src.main").ids == ["changed-code"]
    write("src/main.py", f"def _validate():\n    request['top_p'] = config.rollout.val_top_p\n{MAIN}")
    (finding,) = launch(f"+{ROLLOUT}.val_top_p=0.9", entry="src.main").findings
    assert finding["message"].startswith("This launch's validation runs sampling code")


def test_a_config_with_a_key_that_later_releases_dropped_fits_only_the_earlier_ones(check, write):
    result = check(write("own.yaml", "actor_rollout_ref: {rollout: {name: vllm, use_fire_sampling: false}}\n"))
    assert [each["verdict"] for each in result.ranges] == ["ok"]


def test_turning_a_value_off_matters_only_where_it_is_on(launch, write):
    write("src/main.py", f"def score():\n    temperature = 1\n{MAIN}")
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    assert launch("", entry="src.main").verdict == "ok"
    assert launch(f"{ROLLOUT}.temperature=0.7", entry="src.main").ids == ["changed-code"]


def test_a_field_that_a_fork_adds_does_not_fail(launch, write):
    assert launch(f"+{ROLLOUT}.searches=2").verdict == "fails"
    write("lib/verl/workers/config/rollout.py", "\nclass RolloutConfig:\n    searches: int = 1\n    name: str\n")
    assert launch(f"+{ROLLOUT}.searches=2", "--target", "verl@0.9.1").verdict == "ok"


def test_a_failure_does_not_stand_where_the_fork_handles_its_key(launch, write):
    write("lib/verl/version/version", "0.3.0.post1")
    rollout = "lib/verl/workers/rollout/vllm_rollout/vllm_rollout_spmd.py"
    code = "def __init__(config):\n    if not do_sample: request = {'top_p': config.top_p}\n"
    ids = []
    for more in ("", "    if config.stop:\n        request['detokenize'] = True\n"):
        write(rollout, code + more)
        ids.append(launch(f"'+{ROLLOUT}.stop=[x]'").findings[0]["message"].count("spmd.py:3 (reads stop)"))
    assert ids == [0, 1]


def test_an_own_entry_point_is_judged_with_its_own_config(launch, write):
    write("src/main.py", MAIN)
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\nactor_rollout_ref: {rollout: {top_p: 0.9}}\n")
    result = launch("", entry="src.main")
    assert (result.verdict, result.findings[0]["file"]) == ("mismatch", "src/config/mine.yaml")
    assert launch(f"{ROLLOUT}.top_p=1", entry="src.main").verdict == "ok"


def test_a_config_with_no_parent_lacks_verls_keys(launch, write):
    write("src/main.py", MAIN)
    write("src/config/mine.yaml", "actor_rollout_ref: {rollout: {name: vllm, temperature: 1.0}}\n")
    assert launch(f"+{ROLLOUT}.top_p=1 +algorithm.use_kl_in_reward=false", entry="src.main").verdict == "ok"
    assert launch(f"+{ROLLOUT}.temperature=1", entry="src.main").ids == ["verl-key-exists"]


def test_what_an_own_entry_point_imports_is_read(launch, write):
    write("src/main.py", f"from .actor import Actor\nfrom . import rewards\n{MAIN}")
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    write("src/rewards.py", "judge(temperature=0.2)\n")
    write("src/actor.py", "def score(logits):\n    return log_softmax(logits)\n")
    assert launch("", entry="src.main").verdict == "ok"
    (finding,) = launch(f"{ROLLOUT}.temperature=0.7", entry="src.main").findings
    assert (finding["id"], finding["file"], finding["line"]) == ("changed-code", "src/actor.py", 2)


def test_a_program_that_does_not_train_is_not_taken_for_a_trainer(launch, write):
    write("src/main.py", MAIN.replace("run_ppo", "evaluate"))
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    assert launch(f"{ROLLOUT}.top_p=0.9", entry="src.main").ids == ["verl-entry-points"]


def test_a_key_is_ignored_only_if_no_code_reads_it(launch, write):
    write("src/main.py", MAIN)
    write("src/config/mine.yaml", "defaults: [ppo_trainer]\n")
    assert launch("+algorithm.val_temperature=0.6", entry="src.main").verdict == "ignored"
    write("src/main.py", f"request['temperature'] = config.algorithm.val_temperature\n{MAIN}")
    assert launch("+algorithm.val_temperature=0.6", entry="src.main").ids == ["changed-code"]


def test_a_config_is_found_by_the_end_of_another_machines_path(launch, write):
    write("scripts/config/ppo_trainer.yaml", "actor_rollout_ref: {rollout: {top_p: 0.9}}\n")
    assert launch("--config-path=/home/author/project/scripts/config").verdict == "mismatch"
    assert launch("--config-path=/home/author/project/settings").ids == ["verl-entry-points"]


def test_an_own_agent_loop_is_read_if_it_is_found(launch, write):
    words = f"{ROLLOUT}.agent.agent_loop_config_path=agents/loops.yaml {ROLLOUT}.agent.default_agent_loop=mine"
    write("agents/loops.yaml", "- name: mine\n  _target_: agents.loop.Mine\n")
    assert launch(words).ids == ["verl-custom-loop"]
    write("agents/loop.py", "async def run(sampling_params):\n    sampling_params['stop'] = ['</a>']\n")
    assert launch(words).verdict == "ok"
    write("agents/loop.py", "async def run(sampling_params):\n    sampling_params['top_p'] = 0.9\n")
    assert launch(words).ids == ["changed-code"]


def test_a_switch_that_a_forks_whole_config_lacks_needs_a_plus_whatever_its_release(launch, write):
    write("lib/verl/trainer/config/ppo_trainer.yaml", "trainer: {nnodes: 1}\n")
    assert launch("trainer.val_before_train=false").ids == ["verl-no-such-key"]
    assert launch("+trainer.val_before_train=false").verdict == "ok"
