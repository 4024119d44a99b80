# The keys of NeMo-RL's grpo_math_1B.yaml, at 7ea279ab, that bear on sampling.
defaults: base.yaml
policy:
  generation:
    vllm_cfg:
      logprobs_mode: processed_logprobs
