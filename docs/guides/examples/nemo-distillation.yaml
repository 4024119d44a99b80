# The keys of NeMo-RL's distillation_math.yaml that bear on sampling.
distillation:
  num_generations_per_prompt: 1
policy: &POLICY_BASE
  generation:
    backend: vllm
    temperature: 1.0
    top_p: 1.0
    top_k: null
teacher:
  <<: *POLICY_BASE
