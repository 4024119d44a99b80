r"""Record real GRPO steps of TRL and vLLM on a CPU, with and without top-p, in docs/_ext/real_run.json.

On Linux x86-64 with Python 3.11, from the top of the repository:

    python3 -m venv /tmp/real-run
    . /tmp/real-run/bin/activate
    pip install torch==2.13.0 transformers==5.27.1 datasets==5.2.0 aiohttp blake3 cachetools cbor2 cloudpickle \
        einops fastapi ijson jsonschema llguidance loguru msgspec numba openai openai-harmony partial-json-parser \
        pillow prometheus-client psutil py-cpuinfo pybase64 pyzmq requests sentencepiece uvloop
    pip install --no-deps trl==1.14.2 vllm==0.28.0 accelerate==1.16.0 \
        apache-tvm-ffi==0.1.11 compressed-tensors==0.17.0 depyf==0.20.0 xgrammar==0.2.1
    python docs/_tools/record_real_run.py

It downloads the model (270 MB), and takes about half an hour.
The release of TRL matters: from 1.17.1 on, it refuses this config with top-p and no top-k.
"""

import json
import multiprocessing
import platform
import tempfile
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cpu_vllm
import torch
from two_sides import QUESTIONS

RECORD = Path(__file__).parents[1] / "_ext/real_run.json"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PACKAGES = ("trl", "vllm", "transformers", "accelerate", "torch")
SEEDS, TOP_PS = (1, 2, 3), (1.0, 0.9)
#: What is written in `GRPOConfig`, besides the seed and top-p. Sampling and the correction are at TRL's defaults.
SETTINGS = {
    "use_vllm": True,
    "vllm_mode": "colocate",
    "use_cpu": True,
    "bf16": True,
    "model_init_kwargs": {"dtype": "bfloat16"},
    "gradient_checkpointing": False,
    "vllm_max_model_length": 256,
    "max_completion_length": 96,
    "num_generations": 4,
    "per_device_train_batch_size": 16,
    "max_steps": 3,
    "logging_steps": 1,
    "save_strategy": "no",
    "report_to": "none",
}
WORKAROUNDS = (
    *cpu_vllm.WORKAROUNDS,
    "On both sides, linear layers multiply their bfloat16 values in float32 and round the result to bfloat16.",
    "torch is seeded again once the engine has started, so that each seed draws its own tokens.",
)
#: The record's name for each of TRL's metrics.
METRICS = {
    "gradient_norm": "grad_norm",
    "mean_ratio": "sampling/importance_sampling_ratio/mean",
    "mean_gap": "sampling/sampling_logp_difference/mean",
    "mean_length": "completions/mean_length",
}


def distinct_words(completions: list[list[dict[str, str]]], **_: object) -> list[float]:
    """The reward is the share of a completion's words that are distinct."""
    texts = [messages[0]["content"].split() for messages in completions]
    return [len(set(words)) / max(len(words), 1) for words in texts]


def wide_linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """Multiply in float32, and round the result. On a CPU without bfloat16, a step otherwise takes minutes."""
    with torch.autocast("cpu", enabled=False):
        product = inputs.float() @ weight.float().T
    return (product if bias is None else product + bias).to(weight.dtype)


def train(seed: int, top_p: float) -> dict[str, Any]:
    """Run the steps, and return what TRL logged for each."""
    torch.nn.functional.linear = wide_linear
    cpu_vllm.install()
    # TRL takes `LLM` from vLLM as it is imported, so this comes second.
    from datasets import Dataset
    from transformers import set_seed
    from trl import GRPOConfig, GRPOTrainer

    prompts = Dataset.from_list([{"prompt": [{"role": "user", "content": text}]} for text in QUESTIONS])
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(folder, seed=seed, top_p=top_p, **SETTINGS)
        trainer = GRPOTrainer(MODEL, reward_funcs=distinct_words, args=config, train_dataset=prompts)
        set_seed(seed)  # Starting the engine reseeds torch with 0, whatever the config's seed is.
        trainer.train()
    steps = [log for log in trainer.state.log_history if "grad_norm" in log]
    columns = {name: [float(f"{step[metric]:.4g}") for step in steps] for name, metric in METRICS.items()}
    return {"seed": seed, "top_p": top_p, **columns}


def main() -> None:
    # An engine starts once in a process, so each run has its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        runs = [pool.submit(train, seed, top_p).result() for seed in SEEDS for top_p in TOP_PS]
    record = {
        "date": date.today().isoformat(),
        "machine": f"{platform.system()} {platform.machine()}, CPU only",
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "model": MODEL,
        "prompts": QUESTIONS,
        "reward": distinct_words.__doc__,
        "settings": SETTINGS,
        "workarounds": WORKAROUNDS,
        "metrics": METRICS,
        "runs": runs,
    }
    RECORD.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
