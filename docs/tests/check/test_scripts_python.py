"""TRL's config classes in Python files."""

from pathlib import Path

import pytest

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trl.launches import SIGNS
from rl_sampling.read.document import Unknown
from rl_sampling.read.python import file as python

IMPORT = "from trl import GRPOConfig\n"
ON_TRL = ("--target", "trl@1.21.0")
UNKNOWN, ANYTHING = "unknown", "anything"


def value_of(write, text):
    (config,) = python.configs_in(Path(write("train.py", IMPORT + text)), SIGNS.library())
    leaf = (config.values | dict(config.later))["top_p"] if not config.unknown else None
    value = leaf and leaf.value
    return ANYTHING if config.unknown else UNKNOWN if isinstance(value, Unknown) else value


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("GRPOConfig('out', top_p=-1)", -1),
        ("P: float = 0.9\nQ = P\ndef main():\n  GRPOConfig(top_p=Q)", 0.9),
        ("P = 0.5\ndef other(P): pass\ndef main():\n  P = 0.9\n  GRPOConfig(top_p=P)", 0.9),
        ("from trl import GRPOConfig as C\nC(top_p=0.9)", 0.9),
        ("import trl as t\nt.GRPOConfig(top_p=0.9)", 0.9),
        ("a = dict(top_p=0.5)\nb = {**a, 'top_p': 0.9}\nprint(b)\nGRPOConfig(**b)", 0.9),
        ("a = {'top_p': 0.9}\na['output_dir'] = f()\nGRPOConfig(**a)", 0.9),
        ("class Mine(GRPOConfig):\n  top_p: float = field(default=0.9)\nMine()", 0.9),
        ("import trl\nclass GRPOConfig(trl.GRPOConfig):\n  top_p: float = 0.5\nGRPOConfig(top_p=0.9)", 0.9),
        ("c = GRPOConfig(top_p=0.9)\ncli = parser.parse_args()\ncli.top_p = 1\nc.run_name = 'x'", 0.9),
        ("GRPOConfig(top_p=0.9)\nclass Judge:\n  def f(self): self.top_p = 1\nmodel.generation_config.top_p = 1", 0.9),
        ("P = 0.9\nP = 1.0\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\nP += 0.1\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\ndef main(P=0.9):\n  GRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\ndef f():\n  global P\n  P = 1\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\nfrom local import *\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\nmatch f():\n  case P: pass\nGRPOConfig(top_p=P)", UNKNOWN),
        ("for P in (0.9, 1.0):\n  GRPOConfig(top_p=P)", UNKNOWN),
        ("P, Q = 0.9, 1\nGRPOConfig(top_p=P)", UNKNOWN),
        ("GRPOConfig(top_p=0.9 if hot else 1.0)", UNKNOWN),
        ("a = {'top_p': 0.9}\na['top_p'] = 1\nGRPOConfig(**a)", UNKNOWN),
        ("c = GRPOConfig(top_p=0.9)\nc.top_p = 1.0", UNKNOWN),
        ("c = GRPOConfig(top_p=0.9)\nd = c\nd.top_p *= 2", UNKNOWN),
        ("def tune(x): x.top_p = 1\ntune(GRPOConfig(top_p=0.9))", UNKNOWN),
        ("def make(): return GRPOConfig(top_p=0.9)\nc = make()\nc.top_p = 1", UNKNOWN),
        ("t = GRPOTrainer(args=GRPOConfig(top_p=0.9))\nt.args.top_p = 1", UNKNOWN),
        ("c = GRPOConfig(top_p=0.9)\nd = dataclasses.replace(c, top_p=1.0)", UNKNOWN),
        ("class Mine(GRPOConfig):\n  def __post_init__(self): self.top_p = 1\nMine(top_p=0.9)", UNKNOWN),
        ("GRPOConfig(top_p=0.9, **load())", ANYTHING),
        ("a = {}\na.update(load())\nGRPOConfig(**a)", ANYTHING),
        ("a = {}\nfill(a)\nGRPOConfig(**a)", ANYTHING),
        ("c = GRPOConfig()\nfor k, v in load():\n  setattr(c, k, v)", ANYTHING),
        ("c = GRPOConfig()\nc.__dict__.update(load())", ANYTHING),
    ],
)
def test_a_value_is_read_only_where_the_text_gives_it(text, expected, write):
    assert value_of(write, text) == expected


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("GRPOConfig(output_dir=f(), learning_rate=cli.rate, model_init_kwargs={'a': f()})", "ok"),
        ("GRPOConfig(use_vllm=cli.vllm, temperature=0.7)", "ok"),
        ("GRPOConfig(use_vllm=cli.vllm, top_p=0.9)", "unchecked"),
        ("GRPOConfig(generation_kwargs=load())", "unchecked"),
        ("GRPOConfig(generation_kwargs={'temperature': cli.hot})", "unchecked"),
        ("GRPOConfig(generation_kwargs={**load()})", "unchecked"),
        ("c = GRPOConfig(generation_kwargs={})\nc.generation_kwargs['top_p'] = 0.9", "unchecked"),
        ("TrlParser((ScriptArguments, GRPOConfig)).parse_args_and_config()", "unchecked"),
        ("from trl.experimental.gkd import GKDConfig\nGKDConfig(lmbda=0.5)", "unchecked"),
        ("from ray.rllib import PPOConfig\nPPOConfig(lr=0.5)", "skipped"),
        ("SamplingParams(top_p=0.9)", "unchecked"),
        ("GRPOTrainer(args=GRPOConfig(), rollout_func=mine)", "unchecked"),
        ("GRPOTrainer(args=GRPOConfig(), rollout_func=None)", "ok"),
        ("GRPOConfig(vllm_sampling_params=SamplingParams(min_p=0.1))", "unchecked"),
        ("t = GRPOTrainer(args=GRPOConfig())\nt.generation_config.top_p = 0.9", "unchecked"),
        ("t = GRPOTrainer(args=GRPOConfig())\nt.generation_config = load()", "unchecked"),
        ("t = GRPOTrainer(args=GRPOConfig())\nt.generation_config.pad_token_id = 0", "ok"),
        ("class Mine(GRPOTrainer):\n  def _generate(self): pass\nGRPOConfig()", "unchecked"),
        ("class Mine(GRPOTrainer):\n  def log(self): pass\nGRPOConfig()", "ok"),
        ("GRPOTrainer(args=GRPOConfig(), temperature=0.7)", "fails"),
        ("GRPOConfig(typical_p=0.9)", "fails"),
        ("from trl import GRPOTrainer as B\nclass T(B):\n  def _generate(self): pass\nGRPOConfig()", "unchecked"),
        ("class M:\n  def _generate(self): pass\nclass T(M, GRPOTrainer): pass\nGRPOConfig()", "unchecked"),
        ("class T(GRPOTrainer):\n  def _prepare_inputs(self): self.llm.generate()\nGRPOConfig()", "unchecked"),
        ("GRPOTrainer._generate_single_turn = mine\nGRPOConfig()", "unchecked"),
        ("from mine import MyGRPOTrainer\nMyGRPOTrainer(args=GRPOConfig())", "unchecked"),
        ("class C(GRPOConfig):\n  def __init__(self): super().__init__(top_p=0.9)\nC()", "unchecked"),
        ("class M:\n  top_p: float = 0.9\nclass C(M, GRPOConfig): pass\nC()", "mismatch"),
        ("from mine import tune\nc = GRPOConfig()\nc = tune(c)", "unchecked"),
        ("c = GRPOConfig()\nobject.__setattr__(c, 'top_p', 0.9)", "unchecked"),
        ("c = GRPOConfig()\ng = model.generation_config\ng.temperature = 0.6", "ok"),
        ("class C(GRPOConfig):\n  eval_temperature: float = 0.6\nC()", "ok"),
        ("class C(GRPOConfig):\n  presence_penalty: float = 0.0\nC()", "ok"),
        ("class C(GRPOConfig):\n  presence_penalty: float = 0.0\nC(presence_penalty=1.5)", "unchecked"),
        ("GRPOConfig(use_vlm=True)", "fails"),
        ("GRPOConfig(top_pp=0.9)", "fails"),
        ("print('hello')", "skipped"),
    ],
)
def test_an_unknown_counts_only_where_it_can_matter(text, verdict, check, write):
    assert check(write("train.py", IMPORT + text), *ON_TRL).verdict == verdict


def test_a_finding_has_the_keywords_line_and_a_fix_in_python(check, write):
    result = check(write("train.py", IMPORT + "P = 0.9\nGRPOConfig(\n use_vllm=True,\n top_p=P)"), *ON_TRL)
    assert (result.line, result.findings[0]["line"]) == (3, 5)
    assert "top_k=" in result.findings[0]["fix"]


@pytest.mark.parametrize(
    "text",
    [
        "GRPOConfig(use_vllm=True, top_p=cli.top_p)",
        "c = GRPOConfig(use_vllm=True)\nc.top_p = cli.top_p",
        "(c,) = HfArgumentParser(GRPOConfig).parse_args_into_dataclasses()",
    ],
)
@pytest.mark.parametrize("given", [["top_p=0.9"], ["--top_p", "0.9"]])
def test_the_command_line_settles_a_value(text, given, check, write):
    assert check(write("train.py", IMPORT + text), "--use_vllm", *given, *ON_TRL).verdict == "fails"


@pytest.mark.parametrize(
    ("option", "in_file", "as_flag"),
    [
        ("", "fails", "fails"),
        ("fail_with_unknown_args=False", "ignored", "fails"),
        ("return_remaining_strings=True", "ignored", "ignored"),
    ],
)
def test_a_parser_may_be_told_to_pass_over_unknown_keys(option, in_file, as_flag, check, write):
    file = write("train.py", IMPORT + f"TrlParser(GRPOConfig).parse_args_and_config({option})")
    assert check(file, "--config", write("c.yaml", "temprature: 0.7"), *ON_TRL).verdict == in_file
    assert check(file, "--temprature", "0.7", *ON_TRL).verdict == as_flag


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("class S:\n  eval_temperature: float = 1\nTrlParser((S, GRPOConfig))", "ok"),
        ("class S:\n  eval_temperature: float = 1\nTrlParser(GRPOConfig)", "fails"),
        ("class S:\n  eval_temperature: float = 1\nTrlParser((S, GRPOConfig)).set_defaults(top_p=0.9)", "unchecked"),
        ("class S:\n  eval_temperature: float = 1\nTrlParser((S, GRPOConfig)).parse_yaml_file('a')", "unchecked"),
    ],
)
def test_a_parser_has_the_fields_and_the_defaults_that_the_file_gives_it(text, verdict, check, write):
    assert check(write("train.py", IMPORT + text), "--eval_temperature", "0.6", *ON_TRL).verdict == verdict


def test_the_trainer_names_the_checkpoint(write):
    (config,) = python.configs_in(
        Path(write("t.py", IMPORT + "M = 'a/b'\nGRPOTrainer(model=M, args=GRPOConfig())")), SIGNS.library()
    )
    assert config.values["model_name_or_path"].value == "a/b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("GRPOConfig(\n", "train.py:2: cannot be read as Python"),
        ("c = GRPOConfig()\n" * 100 + "c = f(c)\n" * 1000, "limit"),
        ("class C0: pass\n" + "".join(f"class C{n + 1}(C{n}, GRPOTrainer): pass\n" for n in range(400)), "limit"),
        ("a = b\nb = a\nGRPOConfig(top_p=a)", "a name stands for itself"),
        ("GRPOConfig(top_p=" + "-" * 100_000 + "1)", "nested too deeply"),
        ("a0 = {}\n" + "".join(f"a{n + 1} = {{**a{n}, **a{n}}}\n" for n in range(40)) + "GRPOConfig(**a40)", "limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals(text, cause, write):
    with pytest.raises(Unreadable, match=cause):
        python.configs_in(Path(write("train.py", IMPORT + text)), SIGNS.library())
