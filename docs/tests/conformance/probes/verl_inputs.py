"""The configs that the verl probe tries. A key is one of the rollout section, unless it starts with another section."""

ROLLOUT = "actor_rollout_ref.rollout"
PENALTY = {"repetition_penalty": 1.2}
RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 3}
VALIDATION = {"val_kwargs.temperature": 0.6, "val_kwargs.top_p": 0.95, "val_kwargs.top_k": 4}
SAMPLED = {"val_kwargs.do_sample": True}
KEPT = {"calculate_log_probs": True}
NOT_KEPT = {"calculate_log_probs": False}
MEGATRON = {"actor.strategy": "megatron"}


def correction(**switches: object) -> dict[str, object]:
    return {f"algorithm.rollout_correction.{name}": value for name, value in switches.items()}


#: Training steps on each engine, in each rollout mode, by behaviour.
STEPS = {
    "full-vocabulary-trainer": [{}, RECIPE],
    "verl-raw-logprobs": [RECIPE | KEPT],
    "verl-drops-the-penalty": [PENALTY],
    "verl-extra-keys": [{"min_p": 0.05}, {"presence_penalty": 1.5, "frequency_penalty": 0.5}],
    "top-k-per-engine": [{"top_k": 3}],
    "do-sample-is-ignored": [{"do_sample": False}],
}

#: Training steps on vLLM in the default mode, where neither the engine nor the mode decides.
VLLM_STEPS = {
    "verl-raw-logprobs": [
        RECIPE | NOT_KEPT,
        RECIPE | KEPT | {"logprobs_mode": "raw_logprobs"},
        RECIPE | KEPT | {"engine_kwargs.vllm.logprobs_mode": "raw_logprobs"},
        RECIPE | KEPT | {"engine_kwargs.vllm.logprobs_mode": "processed_logprobs"},
    ],
    "verl-temperature-zero": [{"temperature": 0}],
    "verl-validation-guard": [{"temperature": 0} | SAMPLED],
    "verl-rollout-correction": [
        KEPT | correction(rollout_is="token"),
        KEPT | correction(rollout_is="token", rollout_is_threshold=None),
        NOT_KEPT | correction(rollout_is="token"),
        KEPT | correction(rollout_token_veto_threshold=0.5),
        KEPT | {"algorithm.rollout_is": True},
        KEPT | {"algorithm.rollout_is_threshold": 2.0},
        KEPT | {"algorithm.rollout_is": True, "algorithm.rollout_is_threshold": 2.0},
        KEPT | {"trainer.use_v1": False} | correction(rollout_is="token"),
    ],
    "verl-extra-keys": [{"actor.tis_imp_ratio_cap": 2.0}],
    "verl-bypass-mode": [
        KEPT | correction(bypass_mode=True),
        NOT_KEPT | {"trainer.use_v1": False} | correction(bypass_mode=True),
    ],
}

#: Steps that only some releases can take, by a module that those releases have.
STEPS_BY_MODULE = {
    "workers.actor.megatron_actor": {"verl-megatron-temperature": [MEGATRON | {"temperature": 0.7}]},
    "experimental.separation": {
        "verl-rollout-correction": [KEPT | correction(rollout_rs="token_k1", rollout_rs_threshold="0.5_2.0")],
        "verl-temperature-zero": [{"temperature": 0, "trainer.use_legacy_worker_impl": "disable"}],
    },
    "trainer.ppo.v1": {
        "verl-temperature-zero": [{"temperature": t, "model.use_fused_kernels": True} for t in (0.7, 0)],
    },
    "trainer.ppo.score_centering": {
        "verl-temperature-zero": [
            {"temperature": t, "model.use_fused_kernels": False, "actor.fsdp_config.batch_invariant": invariant}
            for t in (0.7, 0)
            for invariant in (False, True)
        ]
        + [{"temperature": 0, "model.fused_kernel_options.impl_backend": kernels} for kernels in ("torch", "triton")],
    },
}

#: The `hf` rollout: steps, and what it samples from with and without a checkpoint that has values of its own.
HF_STEPS = [{}, RECIPE | KEPT, {"do_sample": False}, {"min_p": 0.05} | PENALTY]
PUBLISHED = {"do_sample": True, "temperature": 0.7, "top_p": 0.8, "top_k": 2, "repetition_penalty": 1.1}
HF_REQUESTS = [
    *({"config": {"top_k": top_k}, "checkpoint": {}} for top_k in (-1, 0, None, 3)),
    *({"config": config, "checkpoint": PUBLISHED} for config in ({}, RECIPE, {"do_sample": False})),
    {"config": {"temperature": 0.0}, "checkpoint": {}},
    *(
        {"config": RECIPE | config, "checkpoint": {}, "validation": True}
        for config in ({}, VALIDATION, SAMPLED, VALIDATION | SAMPLED)
    ),
]

#: ReMax asks for a greedy response as its baseline. The default trainer of 0.9 does not have it.
REMAX = {"algorithm.adv_estimator": "remax", "trainer.use_v1": False}

#: Validation requests on each engine, in each rollout mode.
VALIDATIONS = {
    "verl-validation": [
        {},
        RECIPE | SAMPLED,
        RECIPE | VALIDATION,
        RECIPE | VALIDATION | SAMPLED,
        PENALTY,
        PENALTY | VALIDATION | SAMPLED,
    ],
    "verl-extra-keys": [{"val_kwargs.repetition_penalty": 1.2}],
}

PHASES = [
    {"trainer.val_before_train": before, "trainer.val_only": only} for before in (True, False) for only in (True, False)
]

OVERRIDES = {
    "penalty-needs-a-plus": [
        *([f"{prefix}{ROLLOUT}.repetition_penalty=1.1"] for prefix in ("", "+", "++", "~")),
        [f"+{ROLLOUT}.repetition_penalty=1.1", f"{ROLLOUT}.repetition_penalty=1.2"],
    ],
    "verl-key-exists": [[f"{prefix}{ROLLOUT}.top_k=50"] for prefix in ("", "+", "++")],
    "verl-no-such-key": [
        *([f"{prefix}actor_rollout_ref.model.use_fused_kernels=False"] for prefix in ("", "+")),
        [],
        [f"{ROLLOUT}.temprature=0.6"],
        [f"{ROLLOUT}.max_tokens=100"],
        [f"{ROLLOUT}.calculate_log_probs=True"],
        [f"{ROLLOUT}.val_kwargs.temperature=1e-1", f"{ROLLOUT}.val_kwargs.do_sample=True"],
    ],
    "verl-rollout-correction": [
        ["actor_rollout_ref.actor.tis_imp_ratio_cap=2"],
        ["algorithm.rollout_is=True"],
        ["algorithm.rollout_correction.rollout_token_veto_threshold=1e-4"],
    ],
}

#: Each section whose keys are listed: its name in the config, and a pattern for those keys.
SECTIONS = {
    "top": ("", "model_engine|distillation"),
    "rollout": (ROLLOUT, ""),
    "algorithm": ("algorithm", "rollout_"),
    "rollout_correction": ("algorithm.rollout_correction", ""),
}

#: The keys besides the sampling values that the checker reads.
SWITCHES = """
name mode n calculate_log_probs use_fire_sampling detokenize topk_log_probs full_determinism checkpoint_engine.backend
multi_turn.enable multi_turn.completion_callback engine_kwargs.sglang.enable_deterministic_inference
agent.default_agent_loop agent.agent_loop_config_path agent.agent_loop_manager_class agent.custom_async_server.path
actor.strategy actor.use_kl_loss actor.tis_imp_ratio_cap actor.fsdp_config.batch_invariant
model.use_fused_kernels model.fused_kernel_options.impl_backend model.lora_rank model.lora.rank model.lora.merge
algorithm.adv_estimator algorithm.use_kl_in_reward algorithm.rollout_is algorithm.rollout_is_threshold
algorithm.rollout_is_level algorithm.rollout_correction.rollout_is algorithm.rollout_correction.rollout_is_threshold
algorithm.rollout_correction.rollout_rs algorithm.rollout_correction.rollout_token_veto_threshold
algorithm.rollout_correction.bypass_mode algorithm.rollout_correction.loss_type
algorithm.rollout_correction.score_centering trainer.val_only trainer.val_before_train trainer.test_freq trainer.use_v1
trainer.use_legacy_worker_impl trainer.v1.trainer_mode distillation.enabled
"""

GROUP = {"mode": "async", "n": 2}
GROUPS = {
    "verl-shared-seed": [GROUP],
    "verl-engine-seed": [GROUP | {"engine_kwargs.vllm.seed": 7}],
    "verl-full-determinism": [GROUP | {"full_determinism": True}],
    "verl-lora-request": [GROUP | {"model.lora_rank": 8}],
}
SEPARATE_LORA = {
    "actor.strategy": "fsdp2",
    "model.lora_rank": 8,
    "checkpoint_engine.backend": "nccl",
    "trainer.use_legacy_worker_impl": "disable",
    "trainer.v1.trainer_mode": "separate_async",
}
TRANSFERS = {"verl-lora-transfer": [SEPARATE_LORA], "verl-lora-merge": [SEPARATE_LORA | {"model.lora.merge": True}]}
WITH_REFERENCE = {"actor.use_kl_loss": True, "trainer.use_legacy_worker_impl": "disable"}
REFERENCES = [WITH_REFERENCE, WITH_REFERENCE | {"ref.temperature": 0.7}]

STRAYS = [
    "topk",
    "sampling_params.top_p",
    "val_kwargs.topp",
    "agent.top_p",
    "multi_turn.top_p",
    "actor.temperature",
    "trainer.temperature",
]

WITHOUT_PENALTY = {"temperature": 1.0, "top_p": 1.0, "top_k": -1}

CUSTOM_LOOP = {
    "mode": "async",
    "agent.agent_loop_config_path": "verl_penalty_loop.yaml",
    "agent.default_agent_loop": "penalty_loop",
}

TEACHER = "distillation.teacher_models.teacher_model.inference.temperature"
TEACHERS = [{"distillation.enabled": True} | values for values in ({}, {"temperature": 0.7}, {TEACHER: 0.7})]
