"""Print each speed figure beside its goal. Times are the best of several runs, taken in turn with their baseline."""

import os
import random
import shutil
import sys
import tempfile
import timeit
from pathlib import Path

from benchmarks.diagnose import diagnose
from benchmarks.fork import fork
from benchmarks.scripts import scripts
from benchmarks.timing import CHECK, PYTHON, ROOT, best, show
from rl_sampling import probabilities

EXAMPLE = ROOT / "docs/guides/examples/recipe.yaml"
# TRL has the most ranges, and these values give a finding, with a fix to search for, on nearly all of them.
TRL = ["--use_vllm", "--temperature", "0.7", "--top_p", "0.9", "--repetition_penalty", "1.1"]


def one_config(scratch):
    bare, nemo, paths, verl, trl, releases = best(
        [PYTHON, "-c", "import omegaconf"],
        [*CHECK, EXAMPLE],
        [*CHECK, EXAMPLE, "policy.generation.top_k=50", "policy.generation.top_p=0.9", "--all-paths"],
        [*CHECK, "--target", "verl", "actor_rollout_ref.rollout.top_p=0.9"],
        [*CHECK, *TRL],
        [*CHECK, *TRL, "--all-releases"],
        runs=15,
    )
    show("one NeMo-RL config / import omegaconf", nemo[0], bare[0], "at most 3")
    show("one verl launch / import omegaconf", verl[0], bare[0], "at most 3")
    show("one TRL launch, any release / import omegaconf", trl[0], bare[0], "at most 3")
    show("the same with --all-releases / import omegaconf", releases[0], bare[0], "at most 3")
    show("one config on all nine paths / import omegaconf", paths[0], bare[0], "none")


def scaling(scratch):
    """Configs with values of their own, most of which have a finding, so that no cache can serve them."""
    draw = random.Random(0)
    for count in (100, 1000):
        folder = scratch / str(count)
        shutil.copytree(EXAMPLE.parent, folder, ignore=shutil.ignore_patterns("[!b]*"))
        for number in range(count):
            values = f"backend: {draw.choice(['vllm', 'sglang', 'megatron'])}, temperature: {draw.uniform(0.5, 1.5)}"
            (folder / f"{number}.yaml").write_text(f"defaults: base.yaml\npolicy: {{generation: {{{values}}}}}\n")
    small, large = best([*CHECK, scratch / "100"], [*CHECK, scratch / "1000"], runs=3)
    show("1,000 configs / 100 configs, time", large[0], small[0], "at most 10")
    show("1,000 configs / 100 configs, memory", large[1], small[1], "at most 10", "MB")


def nemo_examples(scratch):
    if "NEMO_RL_SRC" not in os.environ:
        print("NeMo-RL's examples: skipped; set NEMO_RL_SRC to a checkout")
        return
    source = Path(os.environ["NEMO_RL_SRC"]).resolve()
    for copy in range(10):
        for file in source.glob("examples/**/*.yaml"):
            target = scratch / str(copy) / file.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
    ours, copied, tenfold = best([*CHECK, source / "examples"], [*CHECK, scratch / "0"], [*CHECK, scratch], runs=5)
    (loader,) = best([PYTHON, Path(__file__).with_name("nemo_loader.py"), source], runs=1)
    show("NeMo-RL's loader / check, on its examples", loader[0], ours[0], "at least 60")
    show("the same, on a copy outside the checkout", loader[0], copied[0], "at least 60")
    show("ten copies of them / one, time", tenfold[0], copied[0], "at most 10")
    show("ten copies of them / one, memory", tenfold[1], copied[1], "at most 10", "MB")


def site(scratch):
    sphinx = [PYTHON, "-m", "sphinx", "-E", "-Q", "docs"]  # a bare build would warn of each link to an anchor of ours
    bare, full, cells = best(
        [*sphinx, scratch / "bare", "-D", "extensions=myst_parser,sphinx_design,sphinx.ext.autodoc,code_cell"],
        [*sphinx, scratch / "full"],
        [PYTHON, "-m", "pytest", "-q", "--ignore=docs/tests"],
    )
    show("doctests and full build / bare build", full[0] + cells[0], bare[0], "at most 1.5")


def adapters(scratch):
    draw = random.Random(0)
    small, large = ([draw.gauss(0, 2) for _ in range(size)] for size in (150_000, 1_500_000))
    for params in ({"temperature": 0.8, "top_p": 0.9, "top_k": 50}, {"top_p": 0.99}):
        times = [
            min(timeit.repeat(lambda logits=logits, params=params: probabilities("vllm", logits, **params), number=1))
            for logits in (large, small)
        ]
        show(f"1.5M logits / 150k, {' '.join(params)}", *times, "about 10")


if __name__ == "__main__":
    # A child's peak memory starts at this process's, so the one benchmark that fills this process comes last.
    for benchmark in (one_config, scripts, fork, scaling, nemo_examples, site, diagnose, adapters):
        if benchmark.__name__ in (sys.argv[1:] or [benchmark.__name__]):
            with tempfile.TemporaryDirectory() as folder:
                benchmark(Path(folder))
