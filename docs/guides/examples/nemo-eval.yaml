# The keys of NeMo-RL's evals/eval.yaml that bear on sampling.
eval:
  num_tests_per_prompt: 1
generation:
  backend: vllm
  model_name: Qwen/Qwen2.5-Math-1.5B-Instruct
  temperature: 0.0
  top_p: 1.0
  top_k: -1
