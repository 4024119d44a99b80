"""One step of verl's real trainers, from a prompt to the batch that the actor is about to learn from."""

import asyncio
from typing import Any, NoReturn
from unittest.mock import MagicMock

import numpy as np
import torch
from omegaconf import DictConfig
from tensordict import TensorDict
from verl import DataProto

from . import verl_queue, verl_rollouts
from .tiny_model import PROMPT, PROMPT_IDS
from .verl_actors import scorer
from .verl_stand_ins import RESPONSE, Engine, find, has, has_synchronous_rollout, is_first_release, unconstructed

REWARDS = torch.ones(1, len(RESPONSE))


class Reached(BaseException):
    """Stops the trainer. Not an Exception, so that nothing in verl swallows it."""


def _stop(batch: Any) -> NoReturn:
    raise Reached(batch)


def run(config: DictConfig, engine: Engine, *, validation: bool = False, **columns: str) -> Any:
    """Return the batch for the actor's update or, in validation, stop at the engine's answer.

    :param columns: More columns of the dataset's one row.
    """
    try:
        trainer = _queue_trainer if _is_v1(config) else _ray_trainer
        trainer(config, engine, _row(columns), validation)
    except Reached as stop:
        return stop.args[0]
    raise SystemExit("verl's trainer returned before it reached the actor; the probe needs an update.")


def _is_v1(config: DictConfig) -> bool:
    return config.trainer.get("use_v1") or not has("trainer.ppo.ray_trainer")


def phases(config: DictConfig) -> list[str]:
    """What `fit` does until its first training step."""
    done = []

    def validate() -> dict[str, int]:
        done.append("validation")
        return {"reward": 1}

    first_step = MagicMock(side_effect=Reached)
    trainer = unconstructed(
        find("trainer.ppo.v1.trainer_sync:PPOTrainerSync", "trainer.ppo.ray_trainer:RayPPOTrainer"),
        config=config,
        train_dataloader=MagicMock(__iter__=first_step, __len__=lambda self: 1),
        step=first_step,
        _validate=validate,
        **dict.fromkeys(["_load_checkpoint", "_reissue_inflight_prompts"], MagicMock()),
        **dict.fromkeys(["total_training_steps", "steps_per_epoch"], 1),
        global_steps=0,
    )
    try:
        trainer.fit(MagicMock()) if _is_v1(config) else trainer.fit()
    except Reached:
        done.append("training")
    return done


def _row(columns: dict[str, str]) -> dict[str, Any]:
    ids = torch.tensor([PROMPT_IDS])
    tensors = {"input_ids": ids, "attention_mask": torch.ones_like(ids), "position_ids": torch.zeros_like(ids)}
    values = {"raw_prompt": [{"role": "user", "content": PROMPT}], "raw_prompt_ids": PROMPT_IDS, "index": 0} | columns
    return tensors | {name: np.array([value], dtype=object) for name, value in values.items()}


def _without_ids(row: dict[str, Any]) -> dict[str, Any]:
    return {name: column for name, column in row.items() if not torch.is_tensor(column)}


def _validate_config(trainer: Any) -> None:
    if validate := find("utils.config:validate_config"):
        validate(trainer.config, use_reference_policy=False, use_critic=False)
    else:
        trainer._validate_config()


def _ray_trainer(config: DictConfig, engine: Engine, row: dict[str, Any], validation: bool) -> None:
    def generate(prompts: DataProto) -> DataProto:
        responses = verl_rollouts.generate(config, engine, prompts)
        if validation:
            _stop(None)
        responses.batch["rm_scores"] = REWARDS.expand(len(responses), -1)
        return scorer(config)(responses) if is_first_release() else responses

    if not has_synchronous_rollout():  # only the synchronous rollouts take token ids
        row = _without_ids(row) | {"dummy_tensor": REWARDS}
    workers = MagicMock(world_size=1, generate_sequences=generate, compute_log_prob=scorer(config), update_actor=_stop)
    trainer = unconstructed(
        find("trainer.ppo.ray_trainer:RayPPOTrainer"),
        config=config,
        **dict.fromkeys(["actor_rollout_wg", "async_rollout_manager"], workers),
        **dict.fromkeys(["train_dataloader", "val_dataloader"], (row,)),
        **dict.fromkeys(["use_reference_policy", "use_critic", "use_rm", "async_rollout_mode"], False),
        use_legacy_worker_impl=config.trainer.get("use_legacy_worker_impl"),
        reward_fn=lambda batch, return_dict=False: {"reward_tensor": REWARDS} if return_dict else REWARDS,
        kl_ctrl=MagicMock(value=0.0),
        total_training_steps=1,
        _load_checkpoint=MagicMock(),
    )
    if is_first_release():
        _as_first_release(trainer, validation)
    else:
        _validate_config(trainer)
    trainer._validate() if validation else trainer.fit()


def _as_first_release(trainer: Any, validation: bool) -> None:
    """0.1 has only PPO with a critic, and no key that leaves out the first validation."""
    trainer.config.algorithm.adv_estimator = "gae"
    trainer.config.actor_rollout_ref.rollout.log_prob_micro_batch_size = 1
    trainer.critic_wg = MagicMock(compute_values=lambda batch: DataProto.from_dict({"values": REWARDS}))
    trainer.val_dataloader = [trainer.val_dataloader[0] | {"reward_model": np.array([{"style": "rule"}])}]
    if not validation:
        trainer.val_reward_fn = None


def _queue_trainer(config: DictConfig, engine: Engine, row: dict[str, Any], validation: bool) -> None:
    from verl.trainer.ppo.v1.agent_loop_tq import AgentLoopWorkerTQ
    from verl.trainer.ppo.v1.trainer_sync import PPOTrainerSync
    from verl.utils import tensordict_utils

    def generate(prompts: TensorDict) -> None:
        asyncio.run(_until_done(verl_rollouts.agent_loop_worker(AgentLoopWorkerTQ, config, engine), prompts))
        verl_queue.STORED["rm_scores"] = verl_queue.STORED["response_mask"].float()
        if validation:
            _stop(None)

    def with_extra_info(meta: verl_queue.KVBatchMeta) -> TensorDict:
        batch = verl_queue.STORED.copy()
        tensordict_utils.assign_non_tensor(batch, **meta.extra_info)
        return batch

    def compute_log_prob(meta: verl_queue.KVBatchMeta) -> verl_queue.KVBatchMeta:
        return verl_queue.kv_batch_put(scorer(config)(with_extra_info(meta)))

    verl_queue.clear()
    row = _without_ids(row)
    trainer = unconstructed(
        PPOTrainerSync,
        config=config,
        agent_loop_manager=MagicMock(generate_sequences=generate),
        replay_buffer=MagicMock(sample=lambda **which: (verl_queue.BATCH, {})),
        actor_rollout_wg=MagicMock(compute_log_prob=compute_log_prob, update_actor=lambda m: _stop(with_extra_info(m))),
        val_dataloader=[row],
        **dict.fromkeys(["use_reference_policy", "use_critic"], False),
        _balance_batch=lambda batch, metrics: batch,
        trainer_mode="sync",
        global_steps=1,
    )
    _validate_config(trainer)
    if validation:
        trainer._validate()
    trainer._submit_batch_to_rollout(tensordict_utils.get_tensordict(row | {"uid": ["0"]}, {"global_steps": 1}))
    trainer._step_once({}, {}, 1)


async def _until_done(worker: Any, prompts: TensorDict) -> None:
    """The worker runs each loop in the background and only logs how it ended, so await the loop here too."""
    loops, start = [], worker._run_agent_loop

    async def watched(*args: Any, **kwargs: Any) -> None:
        loops.append(asyncio.create_task(start(*args, **kwargs)))

    worker._run_agent_loop = watched
    await worker.generate_sequences(prompts)
    await asyncio.gather(*worker.background_tasks)
    await asyncio.gather(*loops)
