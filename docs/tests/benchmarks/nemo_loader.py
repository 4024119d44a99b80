"""The baseline: load every example with the loader in a NeMo-RL checkout, and read its sampling values."""

import runpy
import sys
from pathlib import Path

from omegaconf import OmegaConf

source = Path(sys.argv[1])
loader = runpy.run_path(str(source / "nemo_rl/utils/config.py"))
loader["register_omegaconf_resolvers"]()
for file in source.glob("examples/**/*.yaml"):
    config = loader["load_config"](file)
    print(file, [OmegaConf.select(config, f"policy.generation.{key}") for key in ("temperature", "top_p", "top_k")])
