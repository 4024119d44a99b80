"""How TRL's launches are recognised."""

import os
import re
from dataclasses import replace
from functools import cache, partial

from rl_sampling.frameworks.others import others
from rl_sampling.frameworks.program import Program
from rl_sampling.frameworks.signs import Flags, Signs
from rl_sampling.frameworks.trl import unsloth
from rl_sampling.frameworks.trl.keys import EXTRAS, GRPO, MODELLED, NAME, fields, of_entry, own_keys
from rl_sampling.frameworks.trl.layout import listed
from rl_sampling.frameworks.trl.releases import SAMPLING, Release
from rl_sampling.read.document import Leaf, Unknown, read_bytes
from rl_sampling.read.launch import Launch, Lenience
from rl_sampling.read.overrides import Override
from rl_sampling.read.python.construction import Construction
from rl_sampling.read.python.library import Library
from rl_sampling.read.strays import TELLING

#: Flags that only TRL's online trainers have.
_OWN_FLAGS = ("use_vllm", "num_generations", "vllm_mode", "max_completion_length", "max_staleness")
#: Flags that show a program to train, and not to evaluate.
_TRAINING_FLAGS = ("learning_rate", "per_device_train_batch_size", "beta", "deepspeed")
_MODEL = "model_name_or_path"
#: A checkpoint's keys that are taken to be set wherever the checkpoint is not known.
_OF_CHECKPOINTS = ("temperature", "top_p", "top_k", "repetition_penalty", "do_sample")
#: TRL's own commands and scripts.
_OWN_PROGRAM = re.compile(r"(?:(?:.*/)?trl[./]scripts[./])?(grpo|rloo)|.*trl/scripts/(grpo|rloo)\.py")


@cache
def _library() -> Library:
    return Library(
        package="trl",
        title="TRL",
        configs={f"{trainer}Config" for trainer in (*MODELLED, *own_keys().values())},
        well_known={f"{trainer}Config" for trainer in MODELLED},
        trainers={f"{trainer}Trainer": f"{trainer}Config" for trainer in MODELLED},
        variants=r"experimental\.(?!async_grpo)",
        wrappers=(unsloth.PACKAGE, "unsloth_zoo"),
        foreign=("verl", "nemo_rl", *(package for other in others() for package in other.packages)),
        parsers=("TrlParser", "HfArgumentParser"),
        fields=frozenset().union(*map(fields, MODELLED)),
        lasting=(*SAMPLING, "use_vllm"),
        deciding={*listed(GRPO, Release.newest()), unsloth.OBJECT},
        mappings=(EXTRAS,),
        model_key=_MODEL,
        hooks=("rollout_func", "rollout_worker"),
        copies=("generation_config", "sampling_params", "vllm_generation", EXTRAS),
        sampling_methods=("_generate", "_get_per_token_logps"),
        mixed_methods=("_prepare_inputs", "compute_loss", "_compute_loss", "training_step"),
        amend=_amend,
    )


def _amend(launch: Launch, config: Construction) -> Launch:
    """Account for Unsloth, and for what a script sets in its model's generation config, which transformers may read."""
    if unsloth.wraps(config):
        launch = unsloth.amend(launch, config)
    if not config.model_changes or getattr(launch.base.get("use_vllm"), "value", None) is True:
        return launch
    # Whether the checkpoint's own values count is the adapter's to say, for those keys that TRL has a field for.
    others = [
        leaf for key, leaf in config.model_changes.items() if key not in _OF_CHECKPOINTS and isinstance(leaf, Leaf)
    ]
    why = Unknown("a change to the model's own generation config")
    unnamed = Override("~", _MODEL, "", config.file, config.line)
    unknown = (*launch.unknown, *(leaf._replace(source=why) for leaf in others))
    return replace(launch, overrides=(*launch.overrides, unnamed), unknown=unknown)


def _surely(program: Program) -> list[Launch]:
    if made := program.of_python(NAME, _library()):
        return made
    own = _OWN_PROGRAM.fullmatch(program.entry.text)
    if not own:
        return []
    # `trl grpo` hands what it does not know to the launcher, which refuses it.
    lenience = Lenience.AS_SHIPPED if "scripts" in program.entry.text else Lenience.STRICT
    return [replace(program.with_flags(NAME), entry=f"{(own[1] or own[2]).upper()}Config", lenience=lenience)]


def _probably(program: Program) -> list[Launch]:
    return [program.with_flags(NAME)] if _looks_like_training(program) else []


def _looks_like_training(program: Program) -> bool:
    """Whether a program whose own code makes no config trains with TRL. An evaluation may have `--use_vllm` too."""
    code = read_bytes(program.file).lower() if program.file else None
    if code is not None and not any(word in code for word in (b"trl", b"grpo", b"rloo")):
        return False
    name, flags = program.entry.text, {flag.name for flag in program.arguments.flags}
    if program.config_shows == NAME or flags >= {"num_generations", "use_vllm"}:
        return True
    is_asked = program.asked == NAME
    trains = "train" in name or not flags.isdisjoint(_TRAINING_FLAGS)
    if not flags.isdisjoint(_OWN_FLAGS):
        return is_asked or trains or bool(of_entry(name))
    if of_entry(name) and (trains or not re.search("(?i)eval|infer", os.path.basename(name))):
        return is_asked or bool(flags & {"model_name_or_path", "output_dir", "config"})
    return is_asked and trains and bool(flags & TELLING)


SIGNS = Signs(
    surely=_surely,
    probably=_probably,
    launch=r"--num_generations|\btrl +(grpo|rloo)",
    words={
        "json": '"use_vllm"',
        "python": "GRPOConfig|RLOOConfig|from trl|import trl",
    },
    commands=("trl",),
    flags=Flags(_OWN_FLAGS, partial(fields, GRPO)),
    library=_library,
    hints=(EXTRAS, "num_generations"),
    training_keys=(*_TRAINING_FLAGS, "num_train_epochs", "max_steps", "gradient_accumulation_steps"),
)
