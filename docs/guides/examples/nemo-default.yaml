# The keys of NeMo-RL's grpo_math_1B.yaml, at 7ea279ab, that bear on sampling.
policy:
  generation:
    backend: vllm
    temperature: 1.0
    top_p: 1.0
    top_k: null
    val_temperature: ${.temperature}
    val_top_p: ${.top_p}
    val_top_k: ${.top_k}
    vllm_cfg:
      logprobs_mode: processed_logprobs
