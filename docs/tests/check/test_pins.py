"""The releases that a project's requirements allow."""

import pytest

RECIPE = "use_vllm: true\nnum_generations: 8\ntemperature: 0.7\n"
VLLM = "actor_rollout_ref.rollout.name=vllm"
GIT = "git+https://github.com/huggingface/trl.git"
LOCK = (
    'version = 1\n\n[[package]]\nname = "trl-extras"\nversion = "9"\n\n[[package]]\nname = "trl"\nversion = "0.22.2"\n'
)


@pytest.fixture
def recipe(write):
    return write("recipes/small/grpo.yaml", RECIPE)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "torch\nTRL[vllm] == 0.22.2  # the last that works\n"),
        ("requirements.txt", "trl==0.22.2 \\\r\n    --hash=sha256:00\r\n"),
        ("requirements.txt", "torch\r\ntrl==0.22.2\r\n".encode("utf-16")),
        ("requirements.txt", "trl==0.22.2\n".encode("utf-8-sig")),
        ("requirements.txt", f"-e {GIT}@v0.22.2#egg=trl\n"),
        ("requirements.txt", "# trl==0.14.0\ntrlx==0.7\ntrl>0.22.1,<0.23\n"),
        ("requirements/train.txt", "trl==0.22.2; python_version > '3'\n"),
        ("environment.yml", "dependencies:\n  - pip:\n      - trl==0.22.2\n"),
        ("pyproject.toml", '[project.optional-dependencies]\ntrain = ["trl==0.22.2"]\n'),
        ("pyproject.toml", f'[tool.uv.sources]\ntrl = {{ git = "{GIT}", tag = "v0.22.2" }}\n'),
        ("setup.py", 'open("ran", "w")\n_deps = ["torch", "trl[vllm]==0.22.2"]  # "trl==0.14.0"\n'),
        ("uv.lock", LOCK),
    ],
)
def test_a_pin_names_the_release(check, write, recipe, tmp_path, name, text):
    write(name, text)
    result = check(recipe)
    assert (result.target, result.verdict) == ("trl/grpo-vllm@0.22.2", "ok")
    assert result.release_from == f"pinned in {name}"
    assert not (tmp_path / "ran").exists()


def test_a_lock_file_comes_before_a_range_and_a_nearer_folder_before_both(check, write, recipe):
    write("pyproject.toml", '[project]\ndependencies = ["trl>=0.14"]\n')
    write("uv.lock", LOCK)
    assert check(recipe).target == "trl/grpo-vllm@0.22.2"
    write("recipes/requirements.txt", "trl==0.23.1")
    assert check(recipe).target == "trl/grpo-vllm@0.23.1"


def test_a_range_has_a_verdict_if_its_releases_agree(check, write, recipe):
    write("requirements.txt", "trl>=0.18,<0.23")
    assert check(recipe).ranges == [{"releases": "0.18.0 to 0.22.2", "verdict": "ok"}]
    write("requirements.txt", "trl>=0.18,<0.24")
    assert [finding["id"] for finding in check(recipe).findings] == ["unknown-release"]


@pytest.mark.parametrize("line", [f"trl @ {GIT}@0000000abc", GIT, f"{GIT}@main"])
def test_an_unknown_commit_narrows_nothing_and_says_how_to_get_an_answer(check, write, recipe, line):
    unpinned = check(recipe).ranges
    write("requirements.txt", line)
    result = check(recipe)
    assert result.ranges == unpinned
    assert result.findings[0]["fix"].startswith("install the TRL that requirements.txt asks for")


@pytest.mark.parametrize(
    ("commit", "verdict"), [("69ad852e5654a77f", "mismatch"), ("1bca495", "mismatch"), ("5c08897", "ok")]
)
def test_a_commit_of_upstreams_has_the_features_of_its_code(check, write, recipe, commit, verdict):
    """The first does not divide its logits by the temperature, and the second has a default top-k of 50."""
    write("requirements.txt", f"trl @ {GIT}@{commit}")
    result = check(recipe)
    assert (result.verdict, result.release_from.split(",")[0]) == (verdict, "the commit that requirements.txt pins")


def test_a_commit_with_code_that_no_release_has_is_no_all_clear(check, write, recipe):
    write("requirements.txt", f"trl @ {GIT}@7a78320f5")
    (finding,) = check(recipe).findings
    assert (finding["id"], finding["file"]) == ("changed-code", "requirements.txt")


@pytest.mark.parametrize("line", ["trl==99.0", "trl<0.10"])
def test_a_pin_outside_the_table_is_not_covered_and_the_values_are_shown(check, write, recipe, line):
    write("requirements.txt", line)
    result = check(recipe)
    assert ([finding["id"] for finding in result.findings], result.written["temperature"]) == (["no-adapter"], 0.7)


@pytest.mark.parametrize(
    ("name", "text"), [("pyproject.toml", "trl = ["), ("setup.py", "trl ("), ("uv.lock", b"trl\xff")]
)
def test_a_file_that_cannot_be_read_pins_nothing(check, write, recipe, name, text):
    write(name, text)
    assert check(recipe).release_from == "the newest that the config fits"


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        (".gitmodules", '[submodule "verl"]\n\tpath = verl\n\turl = https://example.com/someone/verl.git\n', 3),
        (".gitmodules", '[submodule "a"]\r\n\tpath = lib/verl\r\n\turl = git@example.com:someone/my-rl\r\n', 3),
        ("requirements.txt", "torch\nverl @ git+https://example.com/someone/rl.git@v0.4.1\n", 2),
        ("pyproject.toml", '[tool.uv.sources]\nverl = { git = "https://example.com/someone/verl" }\n', 2),
    ],
)
@pytest.mark.parametrize("override", ["temperature=0.7", "turns=2"])
def test_a_fork_that_is_not_on_this_disk_gets_no_verdict(check, write, name, text, line, override):
    script = write("run.sh", f"python -m verl.trainer.main_ppo {VLLM} actor_rollout_ref.rollout.{override}")
    write(name, text)
    assert [(each["id"], each["file"], each["line"]) for each in check(script).findings] == [
        ("changed-code", name, line)
    ]
    write(name, text.replace("someone", "volcengine"))
    assert "changed-code" not in check(script).text


def test_upstream_as_a_submodule_that_is_not_checked_out_is_said_to_be_unread(check, write, recipe):
    write(".gitmodules", '[submodule "trl"]\n\tpath = trl\n\turl = https://github.com/huggingface/trl.git\n')
    assert check(recipe).findings[0]["fix"].startswith("install the TRL that .gitmodules asks for")


def test_a_file_above_the_repository_is_another_projects(check, write):
    write("requirements.txt", "trl==0.22.2")
    write("clone/.git/HEAD", "")
    assert check(write("clone/grpo.yaml", RECIPE)).release_from == "the newest that the config fits"


def test_a_recipe_may_be_for_a_trainer_of_its_projects_own(check, write, recipe):
    write("requirements.txt", "trl==0.22.2")
    sample = "self.llm.generate(SamplingParams(n=self.num_generations, top_p=0.9))"
    write("src/mine.py", f"\nclass Mine(Trainer):\n    def sample(self):\n        {sample}\n")
    (finding,) = check(recipe).findings
    assert (finding["id"], finding["file"], finding["line"]) == ("changed-code", "src/mine.py", 4)
    write("src/mine.py", "\nclass Mine(Trainer):\n    def log(self):\n        print(self.num_generations)\n")
    assert check(recipe).verdict == "ok"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("my_env.yml", "dependencies:\n  - pip:\n      - trl==0.22.2\n"),
        ("scripts/set/set_env.sh", "# pip install trl==0.14.0\nuv pip install torch \\\n  'trl==0.22.2'\n"),
        ("README.md", "Run `pip install trl==0.22.2` first.\n"),
    ],
)
def test_what_a_project_says_to_install_counts_if_it_has_no_requirements(check, write, recipe, name, text):
    write(".gitignore", "")
    write(name, text)
    write("scripts/set/set_env_eval.sh", "pip install trl==0.15.2\n")
    assert check(recipe).release_from == f"pinned in {name}"
    write("requirements.txt", "trl==0.24.0")
    assert check(recipe).release_from == "pinned in requirements.txt"


def test_a_script_has_its_programs_pin_and_the_lines_that_its_trainer_sets(check, write):
    write(".gitignore", "")
    write("src/own/setup.py", "setup(install_requires=['trl==0.22.2'])")
    write(
        "src/own/train.py",
        "from trl import GRPOConfig, GRPOTrainer\nfrom vllm import SamplingParams\nclass Mine(GRPOTrainer):\n"
        "    def _generate_and_score_completions(self):\n        request = SamplingParams(\n            top_p=0.95,\n"
        "        )\nMine(args=GRPOConfig(use_vllm=True)).train()\n",
    )
    result = check(write("scripts/run.sh", "python src/own/train.py\n"))
    assert result.release_from == "pinned in src/own/setup.py"
    assert "has: src/own/train.py:6 (sets top_p to 0.95). With" in result.findings[0]["message"]
