defaults: base.yaml
policy:
  generation:
    temperature: 0.8
