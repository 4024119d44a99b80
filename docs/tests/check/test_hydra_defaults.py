"""A verl config of one's own, with Hydra's groups and packages, against the real Hydra."""

import random
from pathlib import Path

import hydra
import pytest
from omegaconf import OmegaConf

from rl_sampling.read import hydra_defaults
from rl_sampling.read.document import plain
from rl_sampling.read.inheritance import Files
from rl_sampling.read.overrides import Override

R = "actor_rollout_ref.rollout"
HEADERS = ["", "# @package _global_\n", "\n# @package top.x\n", "# A note.\n# @package _global_\n"]


def family(draw):
    """Files in which every key says where it was written, so that any difference in order or package shows."""

    def file(name, *entries, last=()):
        header = draw.choice(HEADERS) if "/" in name else ""
        listed = draw.sample(["_self_", *entries], draw.randint(0, len(entries) + 1))
        listed += last if draw.random() < 0.4 else []
        return f"{header}defaults: [{', '.join(listed)}]\nv: {name}\n{Path(name).stem}_key: 1"

    group = draw.choice(["g: a", "g: null", "g: [a, b]", "g: a.yaml"])
    return {
        "run.yaml": file("run", "base", group, "g@top.y: b", "optional gone: a", "h/c", "h/c@_here_"),
        "base.yaml": file("base", "h: c", "h@_global_: c"),
        "g/a.yaml": file("g/a", "sub: d", "/h@x: c", "b@_here_"),
        "g/b.yaml": file("g/b"),
        "g/sub/d.yaml": file("g/sub/d"),
        "h/c.yaml": file("h/c"),
        "exp/e.yaml": "# @package _global_\ndefaults: [override /g: b]\nv: e",
    }


@pytest.mark.filterwarnings("ignore:.*Defaults list is missing `_self_`")
@pytest.mark.parametrize("seed", range(30))
def test_random_families_compose_as_in_hydra(write, seed):
    draw = random.Random(seed)
    files = family(draw)
    for name, text in files.items():
        write(name, text)
    picks = ["+g@z=a"]
    picks += ["g=b", "g=[b,a]", "~g", "+exp=e"] if "g: a" in files["run.yaml"] else []
    arguments = draw.sample(picks, draw.randint(0, 1))
    with hydra.initialize_config_dir(str(Path.cwd()), version_base="1.3"):
        expected = OmegaConf.to_container(hydra.compose("run", arguments))
    composed = hydra_defaults.compose(Files(), Path("run.yaml"), list(map(Override.parse, arguments)), ())
    assert (plain(composed.tree), composed.overrides) == (expected, [])


@pytest.mark.parametrize(
    ("defaults", "arguments", "verdict"),
    [
        ("ppo_trainer", [], "ok"),
        (f"ppo_trainer, rollout@{R}: cut", [], "mismatch"),
        (f"ppo_trainer, override rollout@{R}: cut", [], "mismatch"),
        ("ppo_trainer, exp: cut", [], "mismatch"),
        ("ppo_trainer, exp: cut", ["exp=whole"], "ok"),
        ("ppo_trainer", ["+exp=cut"], "mismatch"),
        (f"ppo_trainer, exp: cut, rollout@{R}: '${{exp}}'", ["exp=whole"], "ok"),
        (f"ppo_trainer, exp: cut, rollout@{R}: '${{exp}}'", [], "mismatch"),
        ("ppo_trainer, data@data: legacy_data", [], "ok"),
    ],
)
def test_a_group_of_ones_own_counts(check, write, defaults, arguments, verdict):
    for name, top_p in {"cut": 0.9, "whole": 1.0}.items():
        write(f"rollout/{name}.yaml", f"top_p: {top_p}")
        write(f"exp/{name}.yaml", f"# @package _global_\nactor_rollout_ref: {{rollout: {{top_p: {top_p}}}}}")
    assert check(write("run.yaml", f"defaults: [{defaults}]"), "--target", "verl@0.9.1", *arguments).verdict == verdict


@pytest.mark.parametrize(
    ("defaults", "cause"),
    [
        ("gone", "the parent gone.yaml does not exist"),
        ("run", "cycle"),
        ("exp: '???'", "add exp=OPTION"),
        ("1", "neither a name nor"),
        ("exp/a," * 200, "limit of 100 parents"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_list_names_the_cause(check, write, defaults, cause):
    write("exp/a.yaml", "a: 1")
    assert cause in check(write("run.yaml", f"defaults: [ppo_trainer, {defaults}]")).errors
