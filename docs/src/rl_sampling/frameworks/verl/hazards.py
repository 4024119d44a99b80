"""verl's settings that spoil training in ways that no distribution shows."""

from rl_sampling.errors import Unsupported
from rl_sampling.frameworks.run import Run
from rl_sampling.frameworks.verl.engine import Way
from rl_sampling.frameworks.verl.facts import Facts
from rl_sampling.frameworks.verl.keys import LORA_RANKS, has_old_actor, is_above, strategy
from rl_sampling.frameworks.verl.releases import Release
from rl_sampling.frameworks.verl.trainer import is_v1
from rl_sampling.model.behaviour import REMOVE, hazardous, keeping
from rl_sampling.model.hazard import Harm, Hazard
from rl_sampling.model.values import Config

DETERMINISM, SGLANG_DETERMINISM = "full_determinism", "engine_kwargs.sglang.enable_deterministic_inference"
ENGINE_SEEDS = {"vllm": "engine_kwargs.vllm.seed", "sglang": "engine_kwargs.sglang.random_seed"}
MERGE, TRANSFER, TRAINER_MODE = "model.lora.merge", "checkpoint_engine.backend", "trainer.v1.trainer_mode"
#: The checkpoint engines that send the actor's default export. The others drive the actor themselves.
EXPORTING = ("nccl", "nixl", "mooncake", "kimi_ckpt_engine")

SHARED_SEED = hazardous(
    "verl-shared-seed",
    "Every vLLM replica has the same seed",
    Hazard(
        harm=Harm.REPEATS,
        what="In `mode=async`, every vLLM replica has the same seed, so two replicas may repeat a prompt's completion.",
        instead="Move to 0.7.1.",
        feature="shares_seed",
    ),
)
ENGINE_SEED = hazardous(
    "verl-engine-seed",
    "A seed in engine_kwargs is every replica's",
    Hazard(
        harm=Harm.REPEATS,
        what="A seed in `engine_kwargs` goes to every replica, so two replicas may repeat a prompt's completion.",
        instead="Remove it.",
        feature="passes_sglang_kwargs",
        source="verl.engine-seed",
    ),
)
SEEDED_REQUESTS = hazardous(
    "verl-full-determinism",
    "full_determinism repeats a group's completions",
    Hazard(
        harm=Harm.REPEATS,
        what=f"With `rollout.{DETERMINISM}`, every request has its vLLM replica's seed, "
        "so a group has at most one distinct completion for each replica.",
        instead=f"Set `{DETERMINISM}=False` for training.",
        feature="seeds_requests",
    ),
    keeping({DETERMINISM: False}),
)
DETERMINISTIC_SGLANG = hazardous(
    "verl-sglang-determinism",
    "SGLang's deterministic inference repeats a group's completions",
    Hazard(
        harm=Harm.REPEATS,
        what="With SGLang's `enable_deterministic_inference` in `mode=async`, verl sends no seed and every request "
        "gets the seed 42, so a group's completions are the same.",
        instead="Remove the key for training.",
        feature="passes_sglang_kwargs",
    ),
    keeping({SGLANG_DETERMINISM: REMOVE}),
)
RETOKENISED = hazardous(
    "verl-retokenised",
    "Replies are tokenised again",
    Hazard(
        harm=Harm.DATA,
        what="In `mode=async`, each reply comes back as text and is tokenised again through the chat template, "
        "so the trainer can get other tokens than were sampled.",
        instead="Set `mode=sync`, or move to 0.5.0.",
        feature="has_chat_scheduler",
        source="verl.retokenised",
    ),
    keeping({"mode": "sync"}),
)
ADAPTER_NOT_USED = hazardous(
    "verl-lora-request",
    "vLLM does not use the LoRA adapter",
    Hazard(
        harm=Harm.WEIGHTS,
        what="With LoRA in `mode=async`, no request names the adapter, so vLLM samples from the base model.",
        instead="Set `mode=sync`, or move to 0.6.1.",
        feature="omits_adapter",
    ),
    keeping({"mode": "sync"}),
)
ADAPTER_NOT_SENT = hazardous(
    "verl-lora-transfer",
    "A checkpoint engine does not send the LoRA adapter",
    Hazard(
        harm=Harm.WEIGHTS,
        what="With unmerged LoRA, a `checkpoint_engine` such as `nccl` sends only the frozen base model. "
        "The trainers that give the rollout GPUs of its own use one.",
        instead=f"Set `{MERGE}=True`.",
        feature="transfers_base_only",
    ),
    keeping({MERGE: True}),
)
MERGE_UNDONE = hazardous(
    "verl-lora-merge",
    "FSDP2 undoes the LoRA merge",
    Hazard(
        harm=Harm.WEIGHTS,
        what=f"With `{MERGE}` on FSDP2, the merge is undone before the weights are read, "
        "so the engine gets the base model.",
        instead=f"Set `{MERGE}=False`, or move to 0.9.0.",
        feature="undoes_merge",
    ),
    keeping({MERGE: False}),
)
BEHAVIOURS = (
    SEEDED_REQUESTS,
    DETERMINISTIC_SGLANG,
    SHARED_SEED,
    ENGINE_SEED,
    RETOKENISED,
    ADAPTER_NOT_USED,
    ADAPTER_NOT_SENT,
    MERGE_UNDONE,
)


def record(run: Run[Release, Facts], p: Config, way: Way) -> None:
    if way == "chat":
        run.hazard(RETOKENISED, "mode")
    if way == "loop" and is_above(p.get("n"), 1):
        _record_seeds(run, p)
    rank = LORA_RANKS[1] if strategy(p) == "megatron" else LORA_RANKS[0]
    if way == "loop" and is_above(p.get(rank), 0):
        _record_lora(run, p, rank)


def _record_seeds(run: Run[Release, Facts], p: Config) -> None:
    if run.path == "vllm" and p.get(DETERMINISM):
        run.hazard(SEEDED_REQUESTS, DETERMINISM)
    if run.path == "sglang" and p.get(SGLANG_DETERMINISM):
        run.hazard(DETERMINISTIC_SGLANG, SGLANG_DETERMINISM)
    seed = ENGINE_SEEDS.get(run.path, "")
    if run.path == "vllm" and run.release.shares_seed:
        run.hazard(SHARED_SEED, "mode", as_note=True)
    elif p.get(seed) is not None:
        run.hazard(ENGINE_SEED, seed, as_note=True)


def _record_lora(run: Run[Release, Facts], p: Config, rank: str) -> None:
    is_megatron = strategy(p) == "megatron"
    if run.path == "vllm" and not is_megatron:
        run.hazard(ADAPTER_NOT_USED, rank)
    if has_old_actor(run.release, p) or not run.release.transfers_base_only:
        return
    if p.get(MERGE):
        if strategy(p) == "fsdp2":
            run.hazard(MERGE_UNDONE, MERGE)
        return
    transfer = _transfer(run, p)
    if transfer in EXPORTING and (not is_megatron or run.release.megatron_transfers_base_only):
        run.hazard(ADAPTER_NOT_SENT, rank)
    elif transfer not in ("naive", *EXPORTING):
        message = "Whether this checkpoint engine sends a LoRA adapter was not examined."
        raise Unsupported(message, TRANSFER, ADAPTER_NOT_SENT.id)


def _transfer(run: Run[Release, Facts], p: Config) -> str:
    """Name the checkpoint engine in use. The v1 trainer follows the config only for a rollout on GPUs of its own."""
    if is_v1(run, p) and p.get(TRAINER_MODE) != "separate_async":
        return "naive"
    return str(p.get(TRANSFER, "naive"))
