"""Settings that spoil a run in ways that no distribution shows."""

import pytest

from rl_sampling import trace

SLEEPING = {"use_vllm": True, "vllm_mode": "colocate", "vllm_enable_sleep_mode": True}


@pytest.mark.parametrize(
    ("version", "is_sound"), [("0.27.2", True), ("0.28.0", False), ("1.9.2", False), ("1.10.0", True)]
)
def test_a_run_with_a_hazard_is_not_on_policy(version, is_sound):
    run = trace(f"trl@{version}", SLEEPING)
    assert run.applied == run.reported == run.scored
    assert run.on_policy is is_sound
