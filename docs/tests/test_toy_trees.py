"""A tree is told by its code. Toy's three releases are written here, and so are its forks."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from test_toy import with_toy

ROLLOUT = """\
def generate(config, prompts, validate):
    request = SamplingParams(
        temperature=config.temperature,
        top_p=config.top_p,
    )
    return engine.run(prompts, request)
"""
LOSS = """\
def score(logits, config):
    logits = logits / config.temperature
    return logits
"""
FILTERED = LOSS.replace("    return", "    logits = nucleus(logits, config.top_p)\n    return")
CHECKED = ROLLOUT.replace("    request =", "    assert config.temperature >= 0\n    request =")
RELEASES = {"1.0": (ROLLOUT, LOSS), "1.1": (CHECKED, LOSS), "2.0": (CHECKED, FILTERED)}
EXAMPLE = "toy train --top_p 0.5\n"
TAKE_DIGESTS = """
import sys
from pathlib import Path
from conformance import digests, history
from rl_sampling.frameworks.registry import FRAMEWORKS
checkout = FRAMEWORKS["toy"].checkout
digests.save(checkout, {version: Path(version) for version in checkout.releases.VERSIONS})
history.save(checkout, Path("2.0"))
"""


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def tree(root, number, rollout=ROLLOUT, loss=LOSS):
    write(root, {"toy/VERSION": number, "toy/__init__.py": "", "toy/rollout.py": rollout, "toy/loss.py": loss})


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    root = with_toy(tmp_path_factory.mktemp("src"))

    def python(code, *arguments, cwd, path=""):
        variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(filter(None, map(str, [path, root, Path(__file__).parent])))
        }
        done = subprocess.run([sys.executable, "-c", code, *arguments], cwd=cwd, env=variables, capture_output=True)
        assert done.stderr == b""
        return done.stdout

    releases = tmp_path_factory.mktemp("releases")
    for version, code in RELEASES.items():
        tree(releases / version, version, *code)
    write(releases / "2.0", {"examples/run.sh": EXAMPLE})
    git = ["git", "-C", releases / "2.0", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in ("init", "add .", "commit --no-verify --no-gpg-sign -m Start"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    python(TAKE_DIGESTS, cwd=releases)
    return python


@pytest.fixture
def check(python, tmp_path):
    def check(command, *options, path=""):
        write(tmp_path, {"run.sh": f"{command}\n"})
        start = "from rl_sampling.cli import main; main()"
        report = python(start, "check", "run.sh", "--format", "json", *options, cwd=tmp_path, path=path)
        (result,) = json.loads(report)["configs"]
        said = " ".join([*(finding["message"] for finding in result["findings"]), *result["notes"]])
        return SimpleNamespace(**result, ids=[finding["id"] for finding in result["findings"]], said=said)

    return check


@pytest.mark.parametrize("version", RELEASES)
def test_the_code_counts_and_not_the_number(check, tmp_path, version):
    rollout, loss = RELEASES[version]
    tree(tmp_path, "1.1", f"# A fork.\n{rollout}", loss.replace(" / ", "  /  "))
    assert check("toy train").ranges == [{"releases": version, "verdict": "ok"}]


def test_a_commit_between_releases_has_the_features_of_its_own_code(check, tmp_path):
    tree(tmp_path, "1.1.dev", ROLLOUT, FILTERED)
    result = check("toy train --top_p 0.9")
    assert (result.verdict, result.scored) == ("ok", {"top_p": 0.9})
    assert result.release_from.endswith("whose code lies among 1.0 to 2.0")


def test_a_newer_release_with_the_same_code_is_tied(check, tmp_path):
    tree(tmp_path, "3.0", f"import os\n{CHECKED}", FILTERED)
    result = check("toy train --top_p 0.9")
    assert (result.verdict, result.target) == ("ok", "toy/vllm@2.0")
    assert "Toy 3.0 is newer than the releases that were run. It is tied to 2.0" in result.said


def test_a_newer_release_is_not_taken_for_an_older_one_by_what_it_has_reworded(check, tmp_path):
    tree(tmp_path, "3.0", CHECKED, FILTERED + "    return cut(logits, config.top_p)\n")
    assert check("toy train --top_p 0.9").ids == ["changed-code"]
    assert check("toy train --top_p 1.0").verdict == "ok"
    tree(tmp_path, "3.0", CHECKED, FILTERED.replace("nucleus(", "cut("))
    assert check("toy train --top_p 0.9").ids == ["changed-code"]


def test_an_installed_framework_is_read_and_never_imported(check, tmp_path):
    site = tmp_path / ".venv/site-packages"
    tree(site, "", CHECKED, FILTERED)
    write(site, {"toy/__init__.py": "raise SystemExit(9)", "toy-1.0.dist-info/METADATA": "Name: toy\nVersion: 1.0\n"})
    result = check("toy train --top_p 0.9", path=site)
    assert (result.target, result.release_from) == ("toy/vllm@2.0", "installed in this environment")


def test_a_new_statement_is_named_by_its_line(check, tmp_path):
    tree(tmp_path / "third_party/fork", "1.0", ROLLOUT.replace("    )", "        min_p=0.1,\n    )"))
    result = check("toy train --temperature 0.7")
    assert (result.verdict, result.ids, result.written) == ("unchecked", ["changed-code"], {"temperature": 0.7})
    assert (result.findings[0]["file"], result.findings[0]["line"]) == ("third_party/fork/toy/rollout.py", 5)
    assert "third_party/fork/toy/rollout.py:5 (sets min_p to 0.1)" in result.said
    assert check("toy train", "--ignore", "changed-code").verdict == "ok"
    assert check("toy train", "--target", "toy@1.0").verdict == "ok"


def test_an_argument_that_has_nothing_to_do_with_sampling_is_no_change(check, tmp_path):
    rollout = ROLLOUT.replace("    )", "        max_tokens=9,\n    )").replace("request)", "request, lora=1)")
    tree(tmp_path, "1.0", rollout, LOSS.replace("config)", "config, mask)"))
    assert check("toy train --temperature 0.7").verdict == "ok"


def test_a_deleted_statement_counts_where_its_value_does(check, tmp_path):
    tree(tmp_path, "1.0", loss=f"\n{LOSS.replace('    logits =', '    # logits =')}")
    assert "toy/loss.py:2 (lacks a line on temperature)" in check("toy train --temperature 0.7").said
    assert check("toy train --temperature 1.0").verdict == "ok"


def test_a_part_that_the_launch_does_not_run_does_not_count(check, tmp_path):
    tree(tmp_path, "1.0", loss=LOSS.replace("    return", "    logits[:, 0] = 0\n    return"))
    assert (check("toy train").ids, check("toy eval").ids) == (["changed-code"], [])


def test_a_mismatch_stands_unless_the_change_is_about_its_value(check, tmp_path):
    tree(tmp_path, "1.0", loss=LOSS.replace("config.temperature", "0.5"))
    result = check("toy train --top_p 0.9")
    assert (result.ids, "toy/loss.py:2 (sets temperature)" in result.said) == (["toy-unscored-filter"], True)
    assert check("toy train --top_p 0.9", "--ignore", "toy-unscored-filter").ids == ["changed-code"]
    tree(tmp_path, "1.0", loss=LOSS.replace("    return", "    logits = cut(logits, config.top_p)\n    return"))
    result = check("toy train --top_p 0.9")
    assert (result.ids, "it would be mismatch" in result.said) == (["changed-code"], True)


def test_a_module_counts_only_if_the_fork_imports_it(check, tmp_path):
    tree(tmp_path, "1.0")
    write(tmp_path, {"toy/spare.py": "top_p = 0.5\n", "mine/agent.py": "\nrequest['top_p'] = 0.5\n"})
    assert check("toy train").verdict == "ok"
    tree(tmp_path, "1.0", f"from mine import agent\n{ROLLOUT}")
    assert "has: mine/agent.py:2 (sets top_p to 0.5)." in check("toy train").said


def test_a_file_that_cannot_be_parsed_is_no_all_clear(check, tmp_path):
    tree(tmp_path, "1.0", loss=f"{LOSS}def broken(top_p:\n")
    assert "toy/loss.py:1 (cannot be parsed" in check("toy train").said


def test_several_copies_leave_the_release_open_unless_the_launch_chooses(check, tmp_path):
    tree(tmp_path / "old", "1.0")
    tree(tmp_path / "new", "2.0", CHECKED, FILTERED)
    assert "several copies of Toy" in check("toy train").said
    assert check("cd old\ntoy train").target == "toy/vllm@1.0"
    assert check("export PYTHONPATH=new:$PYTHONPATH\ntoy train").target == "toy/vllm@2.0"


def test_a_copys_examples_are_shipped_unless_they_are_edited_or_their_folder_is_named(python, tmp_path):
    tree(tmp_path / "copy", "1.0")
    files = {
        "copy/examples/run.sh": EXAMPLE,
        "copy/examples/windows.sh": EXAMPLE.replace("\n", "\r\n"),
        "copy/tests/any.sh": "toy train",
        "copy/examples/edited.sh": f"{EXAMPLE}# Ours.",
        "outside.sh": EXAMPLE,
    }
    write(tmp_path, files)
    code = "from rl_sampling.launches.shipped import *; import sys; folder, *files = map(Path, sys.argv[1:]); "
    code += "print(*(int(is_shipped(file, folder)) for file in files))"
    assert python(code, ".", *files, cwd=tmp_path).split() == [b"1", b"1", b"1", b"0", b"0"]
    assert python(code, "copy/examples", "copy/examples/run.sh", cwd=tmp_path).split() == [b"0"]
