use_vllm: true
generation_kwargs:
  temperature: 0.5
