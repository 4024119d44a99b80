"""The troubleshooting page quotes every refusal that a plausible config meets, only real texts, and fixes that work."""

import re
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

import pytest
import yaml

import rl_sampling
from conformance.recording import RECORDINGS
from rl_sampling import Rejected, Unsupported, probabilities, request, trace
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.frameworks import nemo_gym
from rl_sampling.frameworks.registry import FRAMEWORKS
from troubleshooting import entries, entries_for, quoted, recorded_errors, shape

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
# Texts that no adapter or recording holds. The entry, or the section that it links, cites the source of each.
ONLY_READ = [
    "valid tokens have -inf in",
    "is out of vocabulary",
    "assert request.",
    "invalid int value",
    "ActorConfig.__init__()",
    "requires sampler log-prob",
    "needs the candidate set of",
    "are normalized over the whole vocabulary",
    "default values have been modified",
    "Key 'repetition_penalty' is not in struct",
    "Key 'min_p' is not in struct",
    "Key 'rollout_correction' is not in struct",
    "AsyncEngineArgs.__init__()",
    "have been overridden by",
    "We have maxed it out",
]
#: A config that raises, and the settings that its entry gives as the fix.
FIXES = [
    ("nemo-rl/trtllm", {"top_k": -1}, ["top_k: null"]),
    ("trl/grpo-transformers", {"top_k": -1}, ["top_k: 0"]),
    ("nemo-rl/vllm", {"top_k": 0}, ["top_k: null"]),
    ("trl/grpo-vllm@0.17.0", {"top_k": 0}, ["top_k: null"]),
    ("verl/sglang", {"top_k": 0}, ["top_k=-1"]),
    ("nemo-rl/vllm-http", {"top_k": 50}, ["top_k: null"]),
    ("nemo-rl/megatron", {"top_k": 10**6}, ["top_k: null"]),
    ("nemo-rl/megatron@0.6.0", {"top_k": 50}, ["top_k: null"]),
    ("nemo-rl/vllm@0.5.0", {"top_p": 0.9, "top_k": 50}, ["top_p: 1.0", "top_k: null"]),
    ("nemo-rl/vllm", {"eval.num_tests_per_prompt": 4, "temperature": 0.0}, ["eval.num_tests_per_prompt: 1"]),
    ("nemo-rl/dynamo", {"vllm_cfg.logprobs_mode": "raw_logprobs"}, ["vllm_cfg.logprobs_mode: processed_logprobs"]),
    ("nemo-rl/vllm", {"top_p": None}, ["top_p: 1.0"]),
    ("trl/grpo-vllm", {"top_p": 0.9}, ["top_k: 512"]),
    ("trl/grpo-vllm", {"top_p": 0.9, "top_k": -1}, ["top_k: 512"]),
    ("trl/grpo-vllm", {"repetition_penalty": 1.1}, ["repetition_penalty: 1.0"]),
    ("trl/grpo-vllm", {"top_k": None}, ["top_k: 0"]),
    ("trl/grpo-transformers", {"temperature": 0.0}, ["temperature: 1.0"]),
    ("verl/vllm", {"top_k": None}, ["top_k=-1"]),
    ("verl/vllm", {"val_kwargs.do_sample": True, "temperature": 0}, ["temperature=1.0"]),
]


@cache
def refusals():
    single = [{key: value} for key, values in VALUES.items() for value in values]
    calls = [
        (trace, f"{name}/{path}@{release}", config)
        for name, module in FRAMEWORKS.items()
        for *_, release in module.releases.ranges()
        for path, config in product(module.adapter.paths(release), single + SETTINGS[name])
    ]
    bodies = [{"top_k": 50}, {}, {"temperature": 0.6, "top_p": 1.0}]
    handlers = [nemo_gym.vllm_handler, nemo_gym.trtllm_handler]
    calls += [(handler, {"temperature": 1.0, "top_p": 1.0}, body) for handler, body in product(handlers, bodies)]
    calls.append((lambda: request("nemo-rl/vllm-http", {}, greedy=True),))
    calls.append((lambda: probabilities("megatron", [0, 0, 0], top_k=2, top_p=0.9, sampler="torch"),))
    texts = set()
    for function, *arguments in calls:
        try:
            with suppress(Unsupported):
                function(*arguments)
        except Rejected as error:
            texts.add(str(error))
    return texts


def before_key(text):
    """What comes before the key, in a parser's refusal of any key."""
    return re.sub(r"(?<=: )\['.*|'\w+\.[\w.]+'.*", "", text)


def test_every_likely_refusal_is_on_the_page():
    texts = [text for text in refusals() if not text.endswith("yields NaN")]  # NaN has no text
    assert len(texts) > 30
    assert sorted(text for text in texts if not entries_for(text)) == []


def test_every_quoted_text_is_real():
    recorded = {f"{error['type']}: {error['message']}" for error in recorded_errors()}
    known = "\n".join(map(shape, refusals() | recorded))
    files = [*Path(rl_sampling.__file__).parent.rglob("*.py"), *RECORDINGS.rglob("*.jsonl")]
    verbatim = "".join(file.read_text(encoding="utf-8") for file in files)
    unknown = [line for line in quoted() if shape(line) not in known and before_key(line) not in verbatim]
    assert [line for line in unknown if not any(words in line for words in ONLY_READ)] == []


def test_every_entry_links_the_section_that_proves_it():
    unproved = [
        address for address, text in entries().items() if text.strip() and not re.search(r"\.md#[\w-]+\)", text)
    ]
    assert unproved == ["troubleshooting"]  # the page's own introduction


@pytest.mark.parametrize(("target", "config", "fix"), FIXES)
def test_an_entrys_fix_removes_its_error(target, config, fix):
    with pytest.raises(Rejected) as refusal:
        trace(target, config)
    (entry,) = entries_for(str(refusal.value))
    assert [setting for setting in fix if f"{setting}`" not in entries()[entry]] == []
    assert trace(target, config | yaml.safe_load("\n".join(fix).replace("=", ": "))).on_policy


def test_every_hazard_is_under_a_symptom():
    page = "".join(entries().values())
    assert [each.id for each in BEHAVIOURS.values() if each.hazard and f".md#{each.id})" not in page] == []
