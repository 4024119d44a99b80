"""Notebooks, and the scripts that Unsloth rewrites."""

import json
from pathlib import Path

import pytest

from rl_sampling.read import pip
from rl_sampling.read.python import notebook as notebooks

IMPORT = "from trl import GRPOConfig, GRPOTrainer\n"
FILTERED = "args = GRPOConfig(\n    use_vllm=True,\n    top_p=0.9,\n)"
ON_TRL = ("--target", "trl@1.16.0")


def notebook(*sources, output=""):
    outputs = [{"source": "not the cell's", "text": [output]}]
    code = [{"cell_type": "code", "outputs": outputs, "source": text.splitlines(keepends=True)} for text in sources]
    return {"cells": [{"cell_type": "markdown", "source": ["GRPOConfig(top_p=0.1)"]}, *code], "nbformat": 4}


def test_a_finding_has_its_line_in_the_file_and_a_note_has_the_cell(check, write):
    result = check(write("a.ipynb", notebook(IMPORT, FILTERED, output="x" * (3 << 20))), *ON_TRL)
    lines = Path("a.ipynb").read_text().split("\n")
    assert "top_p=0.9" in lines[result.findings[0]["line"] - 1]
    assert f"Line {result.line} is in cell 3." in " ".join(result.notes)


@pytest.mark.parametrize(
    "cell",
    [
        "%%capture\nif True:\n    !pip install a \\\n      b\nelse:\n    %pip install c",
        "#@title Set up\n%%capture\n!echo it's (\nx = !ls\nGRPOConfig?",
        "x = (7\n% 2)\ny = '''\n!not a command\n'''",
        "%%html\n<b>(</b>",
        "  x = 1\n  y = 2",
        "this cell is no Python",
        "%time x = f()\nawait g()",
    ],
)
def test_what_is_not_python_leaves_the_rest_readable(cell, check, write):
    assert check(write("a.ipynb", notebook(IMPORT, cell, FILTERED)), *ON_TRL).verdict == "mismatch"


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "ensure_ascii": False}])
def test_a_source_may_be_one_string(layout, check, write):
    cells = [{"cell_type": "code", "source": f"# é\n{IMPORT}{FILTERED}"}]
    assert check(write("a.ipynb", "\ufeff" + json.dumps({"cells": cells}, **layout)), *ON_TRL).verdict == "mismatch"


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [
        (["!trl grpo --use_vllm \\\n --top_p 0.9"], "mismatch"),
        (["%%bash\nP=0.9\ntrl grpo --use_vllm --top_p $P"], "mismatch"),
        (["p = 0.9", "!trl grpo --use_vllm --top_p {p}"], "unchecked"),
        (["!accelerate launch train.py"], "mismatch"),
        (["%run train.py"], "mismatch"),
        (["%%writefile new.py\n" + IMPORT + FILTERED, "!python new.py"], "mismatch"),
        (["!python absent.py --top_p 0.9"], "unchecked"),
        (["!swift rlhf --rlhf_type grpo --num_generations 8"], "unchecked"),
        (["!python prepare.py", "print(1)"], "skipped"),
    ],
)
def test_a_launch_in_a_command_is_found(cells, verdict, check, write):
    write("train.py", IMPORT + FILTERED)
    assert check(write("a.ipynb", notebook(*cells)), *ON_TRL).verdict == verdict


def test_a_folder_passes_over_other_notebooks(check, write):
    write("repo/a.ipynb", notebook(IMPORT, FILTERED))
    write("repo/plot.ipynb", notebook("ask(temperature=0.7)"))
    write("repo/empty.ipynb", "")
    result = check("repo", *ON_TRL)
    assert ([each["file"] for each in result.configs], result.errors) == (["repo/a.ipynb"], "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "a.ipynb:1: cannot be read as a notebook's JSON"),
        ("[]", "no list of cells"),
        ('{"cells": [{"source": 1}]}', "cell 1 has no text"),
        (notebook(IMPORT, "GRPOConfig(top_p=0.9"), "cannot be read as Python"),
        (notebook("!ls\n" * 300), "limit"),
    ],
    ids=range(5),
)
def test_refusals(content, cause, check, write):
    result = check(write("a.ipynb", content))
    assert result.code == 2
    assert cause in result.errors


def test_the_pip_lines_are_kept_in_order(write):
    cell = '!pip install -q -r req.txt "trl>=0.20" {own} && uv pip install --no-deps \\\n trl==0.22.2  # pinned'
    assert notebooks.read(Path(write("a.ipynb", notebook(cell)))).requirements == ("trl>=0.20", "trl==0.22.2")
    assert pip.requirements(["pip", "uninstall", "trl"]) == []


def unsloth(config="", loading="fast_inference=True", imports=IMPORT):
    return (
        f"from unsloth import FastLanguageModel, vLLMSamplingParams\nfrom vllm import SamplingParams\n{imports}"
        f"model, tokenizer = FastLanguageModel.from_pretrained('m', {loading})\n"
        f"model = FastLanguageModel.get_peft_model(model)\nGRPOTrainer(model, args=GRPOConfig({config})).train()"
    )


OBJECT = "vllm_sampling_params=SamplingParams({})".format


@pytest.mark.parametrize("release", ["0.22.2", "0.24.0", "1.14.2"])
@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (unsloth(), "ok"),
        (unsloth("use_vllm=False, vllm_mode='server', temperature=0.7"), "ok"),
        (unsloth(OBJECT("top_p=1.0, top_k=-1, seed=3407, stop=[tokenizer.eos_token]")), "ok"),
        (unsloth(OBJECT("min_p=0.1")), "mismatch"),
        (unsloth("top_p=0.9, " + OBJECT("top_p=1.0")), "mismatch"),
        (unsloth("top_p=0.9, vllm_sampling_params=vLLMSamplingParams(top_p=1.0)"), "ok"),
        (unsloth(OBJECT("temperature=0.7")), "unchecked"),
        (unsloth(OBJECT("**load()")), "unchecked"),
        (unsloth("temperature=0"), "unchecked"),
        (unsloth("top_p=0.9, vllm_importance_sampling_correction=True"), "unchecked"),
        (f"{IMPORT}{unsloth(imports='')}", "unchecked"),
    ],
    ids=range(11),
)
def test_unsloth_with_its_own_engine(text, verdict, release, check, write):
    result = check(write("train.py", text), "--target", f"trl@{release}")
    assert (result.verdict, result.target) == (verdict, f"trl/grpo-vllm@{release}")
    assert "unsloth" in result.text


def test_unsloth_without_its_own_engine(check, write):
    assert check(write("a.py", unsloth(loading="")), *ON_TRL).target == "trl/grpo-transformers@1.16.0"
    assert check(write("a.py", unsloth(OBJECT("min_p=0.1"), loading="")), *ON_TRL).verdict == "unchecked"


def test_an_older_unsloth_is_not_taken_for_the_one_that_was_read(check, write):
    result = check(write("a.ipynb", notebook("!pip install unsloth==2026.3.3", unsloth(OBJECT("min_p=0.1")))), *ON_TRL)
    assert (result.verdict, result.written["min_p"]) == ("unchecked", 0.1)
