"""The code outside a repository that is known to leave its arguments as they are."""

from rl_sampling.read.python.library import Library


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Packages and built-in functions whose results may be, or hold, their arguments.
_PASSING_ON = _names("collections contextlib copy functools itertools random tqdm types typing")
_PASSING_BUILTINS = _names("enumerate filter getattr iter map max min next reversed sorted sum zip")
_STANDARD = _names(
    """abc argparse ast atexit base64 builtins csv dataclasses datetime enum gc glob hashlib inspect io json logging
    math os pathlib pickle pprint re shutil signal statistics string subprocess sys tempfile textwrap time tomllib
    traceback uuid warnings"""
)
#: Packages for models and data, and those that log or print.
_COMMON = _names(
    """PIL accelerate aim bitsandbytes clearml comet_ml datasets deepspeed huggingface_hub liger_kernel loguru
    matplotlib mlflow neptune numpy omegaconf openai pandas peft requests rich swanlab tensorboard torch trackio
    transformers vllm wandb weave yaml"""
)
#: The exceptions among all those.
_CHANGING = ("builtins.dict.", "builtins.list.", "random.shuffle", "omegaconf.OmegaConf.update")
#: Methods that only read their arguments, whatever object they belong to.
_READING = _names("debug info warning error exception critical log print write format join dump dumps generate")


def unread_packages(library: Library) -> frozenset[str]:
    """List the packages that are known well enough not to be followed, even where a repository holds a copy."""
    return _COMMON.union([library.package], library.wrappers, library.foreign)


def passes_on(name: str) -> bool:
    package, _, rest = name.partition(".")
    return package in _PASSING_ON or (package == "builtins" and rest in _PASSING_BUILTINS)


def is_trusted(name: str, library: Library) -> bool:
    """Whether the code behind a dotted name changes none of its arguments."""
    package = name.partition(".")[0]
    if name.startswith(_CHANGING):
        return False
    if package in _PASSING_ON or package in _STANDARD or package in _COMMON or package == library.package:
        return True
    is_method = not package or "()" in name
    return package in library.wrappers or (is_method and name.rpartition(".")[2] in _READING)
