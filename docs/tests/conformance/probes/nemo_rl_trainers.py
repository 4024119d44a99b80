"""NeMo-RL's three trainers and its loss, run on a CPU with a model that returns the logits it is given."""

import contextlib
import inspect
import io
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any
from unittest import mock
from unittest.mock import MagicMock

import torch
import torch.distributed.nn.functional  # NeMo-RL uses it without importing it
from torch.testing._internal.distributed.fake_pg import FakeStore

from . import rounded
from .nemo_rl_checkout import holding, lift, run_statements
from .nemo_rl_launch import GRPO, Section
from .nemo_rl_paths import MEGATRON_WORKER

LOSSES = ("nemo_rl/algorithms/loss/loss_functions.py", "nemo_rl/algorithms/loss_functions.py")
MASK_OUT = ("mask_out_neg_inf_logprobs", "nemo_rl/algorithms/utils.py")


def _worker_files(name: str) -> list[str]:
    return [f"nemo_rl/models/policy/{folder}{name}.py" for folder in ("workers/", "")]


class _OnCpu(torch.overrides.TorchFunctionMode):
    """Leaves on the CPU whatever is sent to a GPU."""

    def __torch_function__(self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None) -> Any:
        if function is torch.Tensor.cuda:
            return args[0]
        args = tuple("cpu" if isinstance(each, str) and each == "cuda" else each for each in args)
        return function(*args, **(kwargs or {}) | ({"device": "cpu"} if "device" in (kwargs or {}) else {}))


@cache
def _group() -> Any:
    """A process group of one, which opens no socket."""
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=1)
    return torch.distributed.group.WORLD


def _run_pipeline(forward_step_func: Callable, data_iterator: Iterator, model: Any, **rest: Any) -> list[dict]:
    """Megatron's schedule, for one stage and one microbatch."""
    output, collect = forward_step_func(data_iterator, model)
    return [collect(output)[1]]


@cache
def _stand_ins() -> dict[str, Any]:
    """What the trainers import from Megatron, FSDP and the profiler, for a single process."""
    anything = MagicMock()
    return {
        "wrap_with_nvtx_name": lambda name: lambda function: function,
        "get_forward_backward_func": lambda: _run_pipeline,
        "get_tensor_model_parallel_group": _group,
        "get_tensor_model_parallel_rank": lambda: 0,
        "get_context_parallel_group": _group,
        "get_context_parallel_rank": lambda: 0,
        "get_context_parallel_world_size": lambda: 1,
        "get_ltor_masks_and_position_ids": lambda *args, **kwargs: (None, None, None),
        "broadcast_tensor": lambda tensor, *args: tensor,
        "broadcast_tensors_from_last_stage": lambda tensors: tensors,
        "get_capture_context": lambda *args: (contextlib.nullcontext(), None),
        "_needs_kv_cache_for_shared_layers": lambda model: False,
        **dict.fromkeys(["Gemma3ForCausalLM", "Gemma3ForConditionalGeneration"], type(None)),
        "_should_use_router_replay": lambda **kwargs: False,
        **dict.fromkeys(["unshard_fsdp2_model", "get_train_context", "maybe_r3_trace_stage"], anything),
        **dict.fromkeys(["DTensorPolicyWorker", "DTensorPolicyWorkerImpl", "DTensorPolicyWorkerV2"], anything),
    }


@cache
def _lifted(path: str, symbol: str) -> Any:
    return lift(path, symbol, **_stand_ins())


def worker(policy: Section, logits: list[float]) -> Any:
    """The worker that `policy` selects, around a model that gives `logits` at every position."""
    is_megatron = policy.megatron_cfg.enabled
    if is_megatron:
        files, setup = MEGATRON_WORKER, ("nemo_rl/models/megatron/setup.py", "validate_and_set_config")
    elif policy.dtensor_cfg._v2 and holding("get_logprobs", *_worker_files("dtensor_policy_worker_v2")):
        files = _worker_files("dtensor_policy_worker_v2")
        setup = ("nemo_rl/models/automodel/setup.py", "validate_and_prepare_config")
    else:
        files = _worker_files("dtensor_policy_worker")
        setup = (holding("get_logprobs", *files), "DTensorPolicyWorkerImpl.__init__")

    def forward(input_ids: torch.Tensor, *args: Any, labels: Any = None, **kwargs: Any) -> Any:
        output = torch.tensor(logits).repeat(*input_ids.shape, 1)
        if labels is not None:  # the fused forward pass returns each next token's logprob
            return output.log_softmax(-1).gather(-1, labels.roll(-1, -1).unsqueeze(-1)).squeeze(-1)
        return output if is_megatron else SimpleNamespace(logits=output)

    self = MagicMock(cfg=policy, model=MagicMock(side_effect=forward), cp_size=1, dtype=torch.float32)
    self.configure_mock(enable_seq_packing=False, _is_reward_model=False, media_placeholder_token_id=None)
    self.configure_mock(delegate_pack_to_model=False, delegate_mtp_loss_mask_to_model=False)
    self.configure_mock(model_slices_context_parallel_inputs=False, sampling_params=None)
    if holding(setup[1], setup[0]):
        names = {"self": self, "config": policy, "generation_cfg": policy.generation}
        assigned = run_statements(*setup, r"^(self\.)?sampling_params = TrainingSamplingParams", **names)
        self.sampling_params = assigned.get("sampling_params", self.sampling_params)
    for method in ("get_logprobs", "use_reference_model", "_apply_temperature_scaling", "_apply_top_k_top_p_filtering"):
        if path := holding(method, *files):
            setattr(self, method, partial(_lifted(path, method), self))
    return self


def _batch(**columns: torch.Tensor) -> Any:
    return _lifted("nemo_rl/distributed/batched_data_dict.py", "BatchedDataDict")(columns)


def probabilities(trainer: Any, vocabulary: int, with_masks: bool = True) -> list[float]:
    """What the trainer's `get_logprobs` gives each token of the vocabulary, from one sequence that holds them all."""
    tokens = torch.tensor([[0, *range(vocabulary)]])
    columns = {"input_ids": tokens, "input_lengths": torch.tensor([vocabulary + 1])}
    if with_masks:
        columns |= {"token_mask": torch.ones(tokens.shape), "sample_mask": torch.ones(1)}
    with _OnCpu():
        logprobs = trainer.get_logprobs(data=_batch(**columns))["logprobs"]
    return rounded(logprobs[0, 1:].exp())


def reference_probabilities(trainer: Any, vocabulary: int) -> list[float]:
    trainer.model.state_dict.return_value = {}
    with mock.patch("torch.cuda.synchronize"), trainer.use_reference_model():
        return probabilities(trainer, vocabulary)


def masked(logprobs: list[float], mask: list[float]) -> dict:
    """What becomes of tokens outside the trainer's cut, and of the caller's mask."""
    symbol, path = MASK_OUT
    callers_mask = torch.tensor(mask)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        returned = lift(path, symbol)(torch.tensor(logprobs), callers_mask, "prev_logprobs")
    return {"logprobs": returned.tolist(), "mask": callers_mask.tolist(), "printed": printed.getvalue()}


def loss_reads_engine_logprobs(master: Section) -> bool:
    """Whether the loss changes when only the engine's logprobs do."""
    return _loss(master, engine_logprob=-0.7) != _loss(master, engine_logprob=-2.0)


def _loss(master: Section, engine_logprob: float) -> float:
    ones = torch.ones(1, 2)
    data = _batch(
        input_ids=torch.zeros(1, 2, dtype=torch.long),
        token_mask=ones,
        sample_mask=torch.ones(1),
        advantages=ones,
        prev_logprobs=-0.7 * ones,
        reference_policy_logprobs=-ones,
        generation_logprobs=engine_logprob * ones,
    )
    masking = "compute_and_apply_seq_logprob_error_masking"
    loss_fn = _lifted(holding("ClippedPGLossFn", *LOSSES), "ClippedPGLossFn")(master.loss_fn)
    with _OnCpu():
        if holding(masking, GRPO):
            _lifted(GRPO, masking)(data, torch.ones(1), master.grpo.seq_logprob_error_threshold)
        takes_logits = "next_token_logits" in inspect.signature(loss_fn).parameters
        current = torch.zeros(1, 2, 2) if takes_logits else torch.tensor([[-0.7]])
        return loss_fn(current, data, torch.tensor(1.0), torch.tensor(1.0))[0].item()


def reward_reads_reference(master: Section) -> bool:
    """Whether GRPO's advantages change when only the reference policy's logprobs do."""
    if not holding("_create_advantage_estimator", GRPO):
        return False
    estimator = _lifted(GRPO, "_create_advantage_estimator")(master)
    batch = {"prompt_ids": torch.zeros(2, 1), "rewards": torch.tensor([0.0, 1.0]), "mask": torch.ones(2, 2)}
    advantages = partial(estimator.compute_advantage, **batch, logprobs_policy=-torch.ones(2, 2))
    return not advantages(logprobs_reference=-torch.ones(2, 2)).equal(advantages(logprobs_reference=-torch.eye(2)))
