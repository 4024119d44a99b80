"""TRL's config classes in Python files."""

import json
from pathlib import Path

import pytest

from rl_sampling.errors import Unreadable
from rl_sampling.frameworks.trl.launches import SIGNS
from rl_sampling.read.arguments import typed
from rl_sampling.read.document import Leaf, Unknown
from rl_sampling.read.python import file as python
from rl_sampling.read.python.invocation import Invocation

IMPORT = "from trl import GRPOConfig; from dataclasses import dataclass, field; import dataclasses\n"
ON_TRL = ("--target", "trl@1.21.0")
UNKNOWN, ANYTHING, DEFAULT = "unknown", "anything", "default"


def configs_in(write, text, *flags):
    path = Path(write("train.py", IMPORT + text))
    invocation = Invocation(
        lambda name: Path(name) if Path(name).is_file() else None, typed(flags), may_be_imported=True
    )
    return python.configs_in(path, SIGNS.library(), invocation)


def value_of(write, text, *flags):
    """Give the top-p of the script's one launch, or a list for several."""
    found = []
    for config in configs_in(write, text, *flags):
        value = config.values.get("top_p", Leaf(DEFAULT)).value
        found.append(ANYTHING if config.unknown else UNKNOWN if isinstance(value, Unknown) else value)
    return found[0] if len(found) == 1 else found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("GRPOConfig('out', top_p=-1)", -1),
        ("GRPOConfig(f'{run['name']}-{{1}}', top_p=0.9)", 0.9),
        ("P: float = 0.9\nQ = P\ndef main():\n  GRPOConfig(top_p=Q)", 0.9),
        ("P = 0.5\ndef other(P): pass\ndef main():\n  P = 0.9\n  GRPOConfig(top_p=P)", 0.9),
        ("from trl import GRPOConfig as C\nC(top_p=0.9)", 0.9),
        ("import trl as t\nt.GRPOConfig(top_p=0.9)", 0.9),
        ("a = dict(top_p=0.5)\nb = {**a, 'top_p': 0.9}\nprint(b)\nGRPOConfig(**b)", 0.9),
        ("a = {'top_p': 0.9}\na['output_dir'] = f()\nGRPOConfig(**a)", 0.9),
        ("class Mine(GRPOConfig):\n  top_p: float = 0.9\nMine()", DEFAULT),
        ("@dataclass\nclass Mine(GRPOConfig):\n  top_p: float = field(default=0.9)\nMine()", 0.9),
        ("import trl\nclass GRPOConfig(trl.GRPOConfig):\n  top_p: float = 0.5\nGRPOConfig(top_p=0.9)", 0.9),
        ("c = GRPOConfig(top_p=0.9)\ncli = parser.parse_args()\ncli.top_p = 1\nc.run_name = 'x'", 0.9),
        ("GRPOConfig(top_p=0.9)\nclass Judge:\n  def f(self): self.top_p = 1\nmodel.generation_config.top_p = 1", 0.9),
        ("P = 0.9\nP = 1.0\nGRPOConfig(top_p=P)", 1.0),
        ("P = 0.9\nP += 0.1\nGRPOConfig(top_p=P)", 1.0),
        ("P = 0.9\ndef main(P=0.9):\n  GRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\ndef f():\n  global P\n  P = 1\nrun(f)\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\nfrom local import *\nGRPOConfig(top_p=P)", UNKNOWN),
        ("P = 0.9\nmatch f():\n  case P: pass\nGRPOConfig(top_p=P)", UNKNOWN),
        ("for P in (0.9, 1.0):\n  GRPOConfig(top_p=P)", [0.9, 1.0]),
        ("P, Q = 0.9, 1\nGRPOConfig(top_p=P)", 0.9),
        ("GRPOConfig(top_p=0.9 if hot else 1.0)", UNKNOWN),
        ("a = {'top_p': 0.9}\na['top_p'] = 1\nGRPOConfig(**a)", 1),
        ("c = GRPOConfig(top_p=0.9)\nc.top_p = 1.0", 1.0),
        ("c = GRPOConfig(top_p=0.9)\nd = c\nd.top_p *= 2", 1.8),
        ("def tune(x): x.top_p = 1\ntune(GRPOConfig(top_p=0.9))", 1),
        ("def make(): return GRPOConfig(top_p=0.9)\nc = make()\nc.top_p = 1", 1),
        ("t = GRPOTrainer(args=GRPOConfig(top_p=0.9))\nt.args.top_p = 1", UNKNOWN),
        ("c = GRPOConfig(top_p=0.9)\nd = dataclasses.replace(c, top_p=1.0)", 1.0),
        ("class Mine(GRPOConfig):\n  def __post_init__(self): self.top_p = 1\nMine(top_p=0.9)", 1),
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
        ("c = GRPOConfig(generation_kwargs={})\nc.generation_kwargs['top_p'] = 0.9", "mismatch"),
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
        ("class C(GRPOConfig):\n  def __init__(self): super().__init__(top_p=0.9)\nC()", "mismatch"),
        ("@dataclass\nclass M:\n  top_p: float = 0.9\n@dataclass\nclass C(M, GRPOConfig): pass\nC()", "mismatch"),
        ("from mine import tune\nc = GRPOConfig()\nc = tune(c)", "unchecked"),
        ("c = GRPOConfig()\nobject.__setattr__(c, 'top_p', 0.9)", "mismatch"),
        ("c = GRPOConfig()\ng = model.generation_config\ng.temperature = 0.6", "ok"),
        ("@dataclass\nclass C(GRPOConfig):\n  eval_temperature: float = 0.6\nC()", "ok"),
        ("@dataclass\nclass C(GRPOConfig):\n  presence_penalty: float = 0.0\nC()", "ok"),
        ("@dataclass\nclass C(GRPOConfig):\n  presence_penalty: float = 0.0\nC(presence_penalty=1.5)", "unchecked"),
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
        ("TrlParser((S, GRPOConfig)).parse_args_and_config()", "ok"),
        ("TrlParser(GRPOConfig).parse_args_and_config()", "fails"),
        ("p = TrlParser((S, GRPOConfig))\np.set_defaults(top_p=0.9)\np.parse_args_and_config()", "mismatch"),
        ("TrlParser((S, GRPOConfig)).parse_yaml_file('a')", "unchecked"),
        ("s, c = TrlParser((S, GRPOConfig)).parse_args_and_config()\nc.top_p = s.eval_temperature", "mismatch"),
        ("s, c = TrlParser((S, GRPOConfig)).parse_args_and_config()\nc.generation_kwargs['top_p'] = 1", "unchecked"),
        ("(s,) = TrlParser(S).parse_args_and_config()\nGRPOConfig(top_p=s.eval_temperature)", "mismatch"),
        ("p = TrlParser(GRPOConfig)\np.add_argument('--eval_temperature')\np.parse_args_and_config()", "ok"),
    ],
)
def test_a_parser_has_the_fields_and_the_defaults_that_the_file_gives_it(text, verdict, check, write):
    own = "@dataclass\nclass S:\n  eval_temperature: float = 1\n"
    assert check(write("train.py", IMPORT + own + text), "--eval_temperature", "0.6", *ON_TRL).verdict == verdict


def test_the_trainer_names_the_checkpoint(write):
    (config,) = configs_in(write, "M = 'a/b'\nGRPOTrainer(model=M, args=GRPOConfig())")
    assert config.values["model_name_or_path"].value == "a/b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("GRPOConfig(\n", "train.py:2: cannot be read as Python"),
        ("type Pair = int int", "run rl-sampling on that Python"),
        ("GRPOConfig(top_p=" + "-" * 100_000 + "1)", "nested too deeply"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals(text, cause, write):
    with pytest.raises(Unreadable, match=cause):
        configs_in(write, text)


ARGPARSE = "import argparse\np = argparse.ArgumentParser()\n"
TOP_P = "p.add_argument('--nucleus', '-p', type=float, default=0.95)\n"


@pytest.mark.parametrize(
    ("options", "flags", "expected"),
    [
        (TOP_P, [], 0.95),
        (TOP_P, ["--nucleus", "0.8", "--other", "x"], 0.8),
        (TOP_P, ["--nuc=0.8"], 0.8),
        (TOP_P, ["-p", "0.8"], 0.8),
        (TOP_P, ["-p0.8"], UNKNOWN),
        (TOP_P + "p.set_defaults(nucleus=0.7)\n", [], 0.7),
        (TOP_P + "configure(p)\n", [], UNKNOWN),
        (TOP_P + "import sys\nsys.argv += ['--nucleus', '0.6']\n", [], 0.6),
        ("p.add_argument_group().add_argument('--p', dest='nucleus', type=float, default='0.5')\n", [], 0.5),
        ("p.add_argument('--nucleus', type=float, required=True)\n", [], UNKNOWN),
        ("p.add_argument('--nucleus', type=float, nargs='+')\n", ["--nucleus", "0.9"], UNKNOWN),
        ("p.add_argument('--nucleus', action=Mine, default=1.0)\n", [], UNKNOWN),
        ("p.add_argument('nucleus', type=float)\n", ["0.9"], UNKNOWN),
    ],
)
def test_argparse_is_fed_by_the_launchs_flags(options, flags, expected, write):
    assert value_of(write, f"{ARGPARSE}{options}GRPOConfig(top_p=p.parse_args().nucleus)", *flags) == expected


def test_a_flag_of_the_scripts_own_is_no_edit_of_its_config(check, write):
    write("train.py", f"{IMPORT}{ARGPARSE}p.add_argument('--top_p')\np.parse_args()\nGRPOConfig(use_vllm=True)")
    assert check("train.py", "--top_p", "0.9", *ON_TRL).verdict == "ok"


def test_a_shell_scripts_flags_reach_argparse(check, write):
    write("train.py", f"{IMPORT}{ARGPARSE}{TOP_P}GRPOConfig(use_vllm=True, top_p=p.parse_args().nucleus)")
    result = check(write("run.sh", "python train.py --name run_$(date) \\\n --nucleus 0.8"), "--target", "trl@1.16.0")
    assert (result.verdict, result.written["top_p"]) == ("mismatch", 0.8)
    assert (result.findings[0]["file"], result.findings[0]["line"]) == ("run.sh", 2)
    assert check(write("run.sh", "python train.py --nucleus $(cat p)"), *ON_TRL).verdict == "unchecked"
    assert check(write("run.sh", "python train.py $(cat flags)"), *ON_TRL).verdict == "unchecked"


def test_a_script_that_trains_only_on_a_flag_is_not_passed_over(check, write):
    text = f"{IMPORT}{ARGPARSE}p.add_argument('--go', action='store_true')\nif p.parse_args().go: GRPOConfig(top_p=.9)"
    assert check(write("train.py", text), "--target", "trl@1.16.0").verdict == "mismatch"


def test_a_loaded_file_and_the_environment_are_followed(write, monkeypatch):
    write("c.yaml", "grpo:\n  top_p: 0.9\n")
    load = "import yaml\nwith open('c.yaml') as f: c = yaml.safe_load(f)\nGRPOConfig(**c['grpo'])"
    assert value_of(write, load) == 0.9
    assert value_of(write, f"open('c.yaml', 'w')\n{load}") == ANYTHING
    assert value_of(write, load.replace("c.yaml", "other.yaml")) == ANYTHING
    variable = "import os\nGRPOConfig(top_p=float(os.environ.get('MY_TOP_P', 0.5)))"
    assert value_of(write, variable) == 0.5
    monkeypatch.setenv("MY_TOP_P", "0.7")
    assert value_of(write, variable) == 0.7
    assert value_of(write, f"from dotenv import load_dotenv\nload_dotenv()\n{variable}") == UNKNOWN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("c = GRPOConfig(top_p=0.9)\nimport wandb\nwandb.init(config=c)\nlogger.info(c)", 0.9),
        ("from mine import tune\nc = GRPOConfig(top_p=0.9)\ntune(c)", ANYTHING),
        ("from mine import tune\nc = GRPOConfig(top_p=0.9)\ntune(c.output_dir, top_p=0.5)", 0.9),
        ("from mine import tune\ntune({'a': [GRPOConfig()]})", ANYTHING),
        ("from mine import patch\npatch(GRPOTrainer)\nGRPOConfig()", ANYTHING),
        ("from mine import GRPOConfig as C\nC(top_p=0.9)", ANYTHING),
        ("from mine import Callback\nGRPOTrainer(args=GRPOConfig(), callbacks=[Callback()])", ANYTHING),
        ("GRPOConfig.__init__ = mine\nGRPOConfig()", ANYTHING),
        ("GRPOTrainer(args=load())", ANYTHING),
        ("GRPOTrainer(model='m')", DEFAULT),
        ("from trl.experimental.gspo_token import GRPOTrainer\nGRPOTrainer(args=GRPOConfig())", ANYTHING),
        ("c = GRPOConfig(top_p=0.9)\nexec(code)", ANYTHING),
        ("def reward(code): exec(code)\nGRPOTrainer(args=GRPOConfig(top_p=0.9), reward_funcs=reward).train()", 0.9),
        ("def reward(): t.top_p = 1\nt = GRPOTrainer(args=GRPOConfig(), reward_funcs=reward)\nt.train()", UNKNOWN),
        ("t = GRPOTrainer(args=GRPOConfig(top_p=0.9))\nt.train()\nt.args.top_p = 1", 0.9),
        ("t = GRPOTrainer(args=GRPOConfig(top_p=0.9))\nt.train()\nt.args.top_p = 1\nt.train()", UNKNOWN),
        ("class T(GRPOTrainer):\n  def log(self): self.top_p *= 0.9\nT(args=GRPOConfig()).train()", UNKNOWN),
        (
            "class C:\n  def on_log(self, a): a.top_p = 1\nt = GRPOTrainer(args=GRPOConfig())\nt.add_callback(C)",
            UNKNOWN,
        ),
        ("@cli.command()\ndef main(p=0.9): GRPOTrainer(args=GRPOConfig(top_p=p))\ncli()", UNKNOWN),
        ("import fire\ndef main(p=0.9): GRPOTrainer(args=GRPOConfig(top_p=0.8))\nfire.Fire(main)", 0.8),
        ("def make():\n  try: return GRPOConfig(top_p=0.9)\n  except TypeError: raise\nGRPOTrainer(args=make())", 0.9),
        (
            "import inspect\nk = {'top_p': 0.9}\nknown = inspect.signature(GRPOConfig.__init__).parameters\n"
            "GRPOConfig(**{a: b for a, b in k.items() if a in known})",
            0.9,
        ),
    ],
)
def test_all_that_can_reach_the_config_is_followed_or_reported(text, expected, write):
    assert value_of(write, text) == expected


def test_a_long_function_that_is_called_often_still_has_its_effects(write):
    long = "def fill(d, v):\n" + "  x = len(d) + 1\n" * 200 + "  if v: d['top_p'] = v\n"
    calls = "fill({}, 0)\n" * 5
    assert value_of(write, f"{long}{calls}k = {{}}\nfill(k, 0.9)\nGRPOConfig(**k)") == ANYTHING
    reads = long.replace("d['top_p'] = v", "print(d)")
    assert value_of(write, f"{reads}{calls}k = {{'top_p': 0.9}}\nfill(k, 1)\nGRPOConfig(**k)") == 0.9


OWN_CONFIG = (
    "import trl\nfrom dataclasses import dataclass\n@dataclass\nclass Mine(trl.GRPOConfig):\n  top_p: float = 0.9\n"
)


@pytest.mark.parametrize(
    ("script", "module", "statement"),
    [
        ("train.py", "configs.py", "from configs import Mine"),
        ("scripts/train.py", "src/pkg/configs.py", "from pkg.configs import Mine"),
        ("pkg/run/train.py", "pkg/configs.py", "from ..configs import *"),
        ("pkg/train.py", "pkg/configs.py", "import pkg.configs\nMine = pkg.configs.Mine"),
        ("train.py", "pkg/configs.py", "from pkg import configs\nMine = configs.Mine"),
    ],
)
def test_a_class_is_followed_into_the_repository(script, module, statement, check, write):
    write(module, OWN_CONFIG)
    result = check(write(script, f"{statement}\nMine(use_vllm=True)"), "--target", "trl@1.16.0")
    assert (result.verdict, result.findings[0]["file"], result.findings[0]["line"]) == ("mismatch", module, 5)


def test_a_module_that_cannot_be_parsed_is_code_that_is_not_read(write):
    write("mine.py", "def tune(:")
    assert value_of(write, "from mine import tune\ntune(GRPOConfig())") == ANYTHING


INHERITED = "out = super()._generate_and_score_completions(inputs)"


@pytest.mark.parametrize(
    ("method", "body", "lines"),
    [
        ("log", ["self.model.generate()"], []),
        ("compute_loss", ["return super().compute_loss(inputs) * 2"], []),
        ("_generate_and_score_completions", [INHERITED, "out['advantages'] *= 2", "return out"], []),
        ("_generate_and_score_completions", [INHERITED, "out['completion_ids'] = 0", "return out"], [5]),
        ("_generate_and_score_completions", [INHERITED, "return repair(out)"], [3]),
        ("_generate", ["ids, lp = super()._generate(inputs)", "print(ids)", "return ids, lp"], []),
        ("_generate", ["ids, lp = super()._generate(inputs)", "ids = ids[:9]", "return ids, lp"], [3]),
        ("_prepare_inputs", ["print(inputs)", "return self.llm.generate(inputs)"], [5]),
        ("compute_loss", ["x = log_softmax(inputs)", "return x / self.temperature"], [5, 4]),
    ],
)
def test_an_override_counts_only_if_it_samples_or_scores(method, body, lines, write):
    override = f"class T(GRPOTrainer):\n  def {method}(self, inputs):\n" + "".join(f"    {line}\n" for line in body)
    (config,) = configs_in(write, f"{override}T(args=GRPOConfig()).train()")
    assert ([leaf.line for leaf in config.own_code], config.unknown) == (lines, ())


@pytest.mark.parametrize("config", ["GRPOConfig(top_p=0.9)", "Own(top_p=0.9)"])
def test_a_trainer_from_scratch_is_pointed_at_with_its_values(config, check, write):
    write("own.py", "import transformers\nclass T(transformers.Trainer):\n  def f(self):\n    self.model.generate()")
    copy = (
        "import transformers\n@dataclass\nclass GRPOConfig2(transformers.TrainingArguments): pass\nOwn = GRPOConfig2\n"
    )
    result = check(write("train.py", f"{IMPORT}{copy}from own import T\nT(args={config})"), *ON_TRL)
    changed = [(each["file"], each["line"]) for each in result.findings if each["id"] == "changed-code"]
    assert (changed, result.written["top_p"]) == ([("own.py", 4)], 0.9)


@pytest.mark.parametrize(
    "text",
    [
        "GRPOConfig(top_p=fetch('s3cr3t'))",
        "GRPOConfig(**load(token='s3cr3t'))",
        "c = GRPOConfig()\nsetattr(c, pick('s3cr3t'), 's3cr3t')",
        "GRPOTrainer(args=GRPOConfig(), rollout_func=lambda: ask('s3cr3t').generate())",
        "GRPOConfig(top_p=table['s3cr3t'], hub_token='s3cr3t')",
        "GRPOConfig(hub_token='s3cr3t' top_p=1)",
    ],
)
def test_no_message_quotes_a_literal(text, check, write):
    result = check(write("train.py", IMPORT + text), *ON_TRL)
    assert result.code
    assert "s3cr3t" not in f"{result.text}{result.errors}{result.configs}"


CASES = json.loads(Path(__file__).with_name("python_cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, check, write):
    """The verdicts are model-labelled."""
    for name, text in case["files"].items():
        write(name, text)
    result = check(*case["args"])
    assert result.verdict == case["verdict"], case["why"]
    assert case.get("says", "") in result.text
    assert case.get("written", {}).items() <= result.written.items()


def test_a_script_past_the_limit_of_steps_is_not_passed(check, write):
    loops = "".join(f"{' ' * depth}for _ in {[0] * 99}:\n" for depth in range(9))
    result = check(write("train.py", f"{IMPORT}{loops}{' ' * 9}a = 1\nGRPOConfig()"), *ON_TRL)
    assert (result.verdict, "limit" in result.findings[0]["message"]) == ("unchecked", True)


def test_training_that_a_constant_switches_off_is_still_checked(write, check):
    text = f"{IMPORT}TRAIN = False\nif TRAIN:\n  GRPOTrainer(args=GRPOConfig(use_vllm=True, top_p=0.9))"
    assert check(write("train.py", text), "--target", "trl@1.16.0").verdict == "mismatch"


@pytest.mark.parametrize(
    "text",
    [
        "k = {}\ndict.update(k, top_p=0.9)\nGRPOConfig(**k)",
        "t = GRPOTrainer(args=GRPOConfig())\nt.vllm_client.generate = mine",
        "t = GRPOTrainer('m', args=GRPOConfig())\nt.model.generate = mine",
        "t = GRPOTrainer('m', args=GRPOConfig())\nt.model.generation_config.min_p = 0.1",
        "from mine import f\nclass T(GRPOTrainer):\n  _generate = f\nT(args=GRPOConfig())",
        "from mine import M\nclass T(GRPOTrainer, M): pass\nT(args=GRPOConfig())",
        "import trl.trainer.utils as u\nu.selective_log_softmax = mine\nGRPOConfig()",
    ],
)
def test_a_side_door_is_reported(text, check, write):
    assert check(write("train.py", IMPORT + text), *ON_TRL).verdict == "unchecked"


def test_flags_after_two_dashes_reach_the_parser(check, write):
    file = write("train.py", IMPORT + "TrlParser(GRPOConfig).parse_args_and_config()")
    assert check(file, "--target", "trl@1.16.0", "--use_vllm", "--", "--top_p", "0.9").verdict == "mismatch"


def test_another_frameworks_class_of_the_same_name_is_not_followed(write):
    write("nemo_rl/grpo.py", "from trl import GRPOConfig")
    path = Path(write("run.py", "from nemo_rl.grpo import GRPOConfig\nGRPOConfig(top_p=0.9)"))
    assert python.configs_in(path, SIGNS.library(), Invocation(lambda name: None)) == []


@pytest.mark.parametrize(("more", "verdict"), [("", "skipped"), ("loss.backward()", "unchecked")])
def test_a_script_that_samples_counts_only_if_it_trains(more, verdict, check, write):
    write("a.py", f"{IMPORT}c = GRPOConfig(top_p=0.9)\nloss = model.generate(top_p=c.top_p)\n{more}")
    assert check(write("run.sh", "python a.py"), *ON_TRL).verdict == verdict


def test_a_function_that_a_launch_never_calls_is_no_launch(check, write):
    write("a.py", f"{IMPORT}def train(): GRPOTrainer(args=GRPOConfig(top_p=0.9))\nprint(1)")
    assert check(write("run.sh", "python a.py"), *ON_TRL).target is None


@pytest.mark.parametrize(("value", "expected"), [("0.9", 0.9), ("P", UNKNOWN), ("D['p']", UNKNOWN)])
def test_a_call_that_is_too_long_to_follow_may_change_only_what_it_can_reach(value, expected, write):
    loops = "".join(f"{' ' * depth}for _ in {[0] * 99}:\n" for depth in range(1, 5))
    long = f"P, D = 0.5, {{'p': 0.5}}\ndef prepare():\n global P\n{loops}     x = 1\n P = D['p'] = 0.6\n"
    assert value_of(write, f"{long}prepare()\nGRPOConfig(top_p={value})") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("import tomllib\nGRPOConfig(**tomllib.load(open('run.toml', 'rb'))['grpo'])", 0.9),
        ("import sys\nsys.path.insert(0, 'lib/inner')\nfrom settings import P\nGRPOConfig(top_p=P)", 0.9),
        ("GRPOConfig(top_p=0.9, **({'bf16': True} if f() else {'fp16': True}))", 0.9),
        ("GRPOConfig(**({'top_p': 0.9} if f() else {}))", UNKNOWN),
        ("import os, dotenv\ndotenv.load_dotenv()\nGRPOConfig(top_p=float(os.getenv('TOP_P', 0.9)))", 0.9),
        ("import os, dotenv\ndotenv.load_dotenv('other')\nGRPOConfig(top_p=float(os.getenv('TOP_P', 0.9)))", UNKNOWN),
    ],
)
def test_values_from_around_the_file(write, text, expected):
    write("run.toml", "[grpo]\ntop_p = 0.9")
    write("lib/inner/settings.py", "P = 0.9")
    write(".env", "TOKEN=1")
    assert value_of(write, text) == expected
