"""The troubleshooting page quotes every refusal that a plausible config meets, and only real texts."""

import re
from contextlib import suppress
from itertools import product
from pathlib import Path

from conformance.recording import RECORDINGS
from rl_sampling import Rejected, Unsupported, probabilities, request, trace
from rl_sampling.frameworks import FRAMEWORKS, nemo_gym

PAGE = (Path(__file__).parents[1] / "guides" / "troubleshooting.md").read_text(encoding="utf-8")
QUOTED = [line for block in re.findall(r"```text\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
VALUES = {
    "temperature": [0.0, 2.5, -1.0],
    "top_p": [0.0, 0.9, 1.5],
    "top_k": [None, -2, -1, 0, 50, 10**6],
    "min_p": [0.05],
    "repetition_penalty": [1.1],
    "do_sample": [False],
}
SETTINGS = {
    "nemo-rl": [
        {"top_p": None},
        {"top_p": 0.9, "top_k": 10**6},
        {"val_temperature": 0.6},
        {"val_top_k": 20},
        {"eval.num_tests_per_prompt": 4, "temperature": 0.0},
        {"eval.num_tests_per_prompt": 1},
        {"megatron_cfg.use_fused_linear_logprobs": True, "top_p": 0.9},
        {"vllm_cfg.logprobs_mode": "raw_logprobs"},
    ],
    "trl": [{"top_p": 0.9, "top_k": -1}, {"top_k": 50, "generation_kwargs": {"temperature": 0.0}}],
    "verl": [{"val_kwargs.do_sample": True, "temperature": 0}, {"val_kwargs.min_p": 0.1}, {"mode": "sync"}],
}
# Texts that no adapter or recording holds. The page cites the source of each.
ONLY_READ = [
    "top_k is not supported in the generation config",
    "is out of vocabulary",
    "requires sampler log-prob",
    "needs the candidate set of",
]


def refusals():
    single = [{key: value} for key, values in VALUES.items() for value in values]
    calls = [
        (trace, f"{name}/{path}@{release}", config)
        for name, module in FRAMEWORKS.items()
        for *_, release in module.Release.ranges()
        for path, config in product(module.paths(release), single + SETTINGS[name])
    ]
    bodies = [{"top_k": 50}, {}, {"temperature": 0.6, "top_p": 1.0}]
    handlers = [nemo_gym.vllm_handler, nemo_gym.trtllm_handler]
    calls += [(handler, {"temperature": 1.0, "top_p": 1.0}, body) for handler, body in product(handlers, bodies)]
    calls.append((lambda: request("nemo-rl/vllm-http", {}, greedy=True),))
    calls.append((lambda: probabilities("megatron", [0, 0, 0], top_k=2, top_p=0.9, sampler="torch"),))
    for function, *arguments in calls:
        try:
            with suppress(Unsupported):
                function(*arguments)
        except Rejected as error:
            yield str(error)


def shape(text):
    """A text without its numbers, and without the key in a refusal that is the same for every key."""
    text = re.sub(r"(?<=argument )'\w+'|(?<=^request )\w+(?= \d)", "KEY", text)
    return re.sub(r"-?\d+(\.\d+)?|None\b(?!Type)", "N", text)


def test_every_likely_refusal_is_on_the_page():
    texts = {shape(text) for text in refusals() if not text.endswith("yields NaN")}  # NaN has no text
    assert len(texts) > 30
    assert sorted(text for text in texts if not any(shape(line) in text for line in QUOTED)) == []


def test_every_quoted_text_is_real():
    recorded = "".join(file.read_text(encoding="utf-8") for file in RECORDINGS.rglob("*.jsonl"))
    known = "\n".join([*map(shape, refusals()), shape(recorded)])
    assert [line for line in QUOTED if shape(line) not in known and not any(t in line for t in ONLY_READ)] == []
