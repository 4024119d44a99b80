"""What a line of Python is seen to do to sampling."""

import pytest

from rl_sampling.frameworks.trees.files import TreeFile
from rl_sampling.frameworks.trees.statements import reduce


def statements(code):
    return reduce(TreeFile("own.py", f"def step():\n    {code}\n".encode()), {})


@pytest.mark.parametrize(
    ("code", "effects"),
    [
        ("temperature = 0.7", ["sets temperature"]),
        ("temperature = 1", ["drops temperature"]),
        ("if config.temperature == 0: samples = 1", ["passes temperature"]),
        ("def inner(sampling_params): SamplingParams(n=1, **sampling_params)", ["passes *"]),
        ("def inner(**kwargs): sampling_params.update(kwargs['sampling_params'])", ["passes *"]),
        ("SamplingParams(n=1, **sampling_params)", ["sets *"]),
        ("SamplingParams(n=1)", ["sets *"]),
        (
            "if not do_sample: request = {'temperature': 0, 'top_k': -1}",
            ["passes do_sample", "passes temperature", "passes top_k"],
        ),
        ("if not do_sample: request = {'temperature': 0.6}", ["passes do_sample", "sets temperature"]),
        ("info = {'do_sample': True}", ["drops do_sample"]),
        ("info['validate'] = True", ["sets *"]),
        ("info.update(validate=True)", ["sets *"]),
        ("self.sync_weights(validate=True)", []),
        ("info = {'do_sample': False, 'validate': True}", ["sets do_sample"]),
        ("self.config.temperature *= 0.99", ["sets temperature"]),
        ("run(top_p=self.config.top_p)", ["passes top_p"]),
        ("info = {'top_k': config.get('top_k', -1)}", ["passes top_k"]),
        ("info = {'top_k': config.get('top_k', 20)}", ["sets top_k"]),
        ("run(temperature=config.teacher.temperature)", ["sets temperature"]),
        ("run(temperature=config.val_kwargs.temperature)", ["sets temperature"]),
        ("if validate: run(temperature=config.val_kwargs.temperature)", ["passes temperature"]),
        ("run(top_k=-1 if self.top_k is None else self.top_k)", ["drops top_k"]),
        ("run(top_k=50 if self.top_k is None else self.top_k)", ["sets top_k"]),
        ("temperature = float(temperature)", ["passes temperature"]),
        ("top_p, steps = schedule()", ["sets top_p"]),
        ("setattr(request, 'min_p', 0.1)", ["sets min_p"]),
        ("options.setdefault('logit_bias', bias)", ["sets logit_bias"]),
        ("def inner(top_p=0.9, top_k=-1, temperature=1): ...", ["sets top_p"]),
        ("logits.div_(temperature)", ["reads temperature"]),
        ("logits = logits[:, 1:] / self.scale", ["sets temperature"]),
        ("logits[..., banned] = -inf", ["sets *"]),
        ("scores = log_softmax(logits)", ["reads temperature"]),
        ("sampling_params.update(extra)", ["sets *"]),
        ("sampling_params = build(config)", ["sets *"]),
        ("sampling_params.seed = 0", ["adds seed"]),
        ("sampling_params.stop = ['</a>']", []),
        ("sampling_params = deepcopy(self.sampling_params)", []),
        ("own = GenerationConfig(turns=3)", []),
        ("print(f'{temperature}', top_p)", []),
        ("ratio = config.min_prefix_ratio", []),
        ("sampling_params['sk-Secret 1'] = 1", ["sets *"]),
    ],
)
def test_effects(code, effects):
    assert [f"{each.action} {each.subject}" for each in statements(code)] == effects


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("run(batch, top_p=0.9)", "out, more = run(other, top_p=0.9, mask=mask)", True),
        ("x = scale(logits, temperature)", "x = scale(logits, temperature, mask)", True),
        ("top_p = 0.9", "for _ in steps: top_p = 0.9", True),
        ("top_p = 0.9", "top_p = 0.8", False),
        ("top_p = 0.9", "if late: top_p = 0.9", False),
        ("logits.div_(temperature)", "logits.mul_(temperature)", False),
        ("logits.div_(temperature)", "logits.div_(temperature); logits.div_(temperature)", False),
    ],
)
def test_what_makes_two_statements_the_same(one, other, is_same):
    assert ({each.digest for each in statements(one)} == {each.digest for each in statements(other)}) == is_same


@pytest.mark.parametrize(
    "other",
    [
        "def other(\n    a,\n):\n    return 1\n\n# A comment\n    pass\n",
        'def other():\n    return """\ndef inner():\n    pass\n"""\n',
        "def other():\n    return [\n1,\n]\n",
        "class A:\r\n    @property\r\n    def other(self):\r\n\r\n        return 1\r\n",
    ],
)
def test_a_function_that_is_not_parsed_moves_no_line(other):
    code = f"import os\n{other}def step():\n    top_p = 0.9\n"
    assert [(each.scope, each.line) for each in reduce(TreeFile("own.py", code.encode()), {})] == [
        ("step", code.count("\n"))
    ]


@pytest.mark.parametrize(
    ("condition", "is_validations"),
    [
        ("not do_sample and is_qwen", True),
        ("self.is_validate", True),
        ("info.get('val_temperature', None)", True),
        ("not is_validate", False),
        ("is_validate or late", False),
        ("info.get('validate', True)", False),
        ("do_sample", False),
    ],
)
def test_which_branches_are_for_validation_alone(condition, is_validations):
    assert statements(f"if {condition}: top_p = 0.9")[-1].parts == (("validation",) if is_validations else ())
