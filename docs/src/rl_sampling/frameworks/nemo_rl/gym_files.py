"""The files in NeMo-Gym's `config_paths`, which may add keys to the policy's requests."""

import os
from pathlib import Path
from typing import NamedTuple

from rl_sampling.frameworks.nemo_rl.keys import GYM_PATHS, GYM_ROOT, GYM_SERVER
from rl_sampling.read.document import Leaf, Tree, children, parse, read_bytes
from rl_sampling.read.interpolation import locate, resolve
from rl_sampling.read.launch import Launch
from rl_sampling.read.tree import merge, put

#: Where a checkout of NeMo-RL has Gym.
SUBMODULE = "3rdparty/Gym-workspace/Gym"
#: Gym's own files for the policy's server. At each commit that NeMo-RL pins, they add no sampling key.
SHIPPED = tuple(
    f"responses_api_models/vllm_model/configs/{name}.yaml" for name in ("vllm_model", "vllm_model_for_training")
)
#: The most files that are opened for one launch.
MAX_FILES = 200


class GymFiles(NamedTuple):
    #: The launch's config, over what the files that were found say of the policy's servers.
    tree: Tree
    #: Whether the policy's server must be defined in a file that was not found.
    lacks_server: bool


def laid_under(launch: Launch, tree: Tree) -> GymFiles:
    """Lay the config over the files, as Gym does. A file beats those that it lists, and those listed before it."""
    own = locate(tree, GYM_ROOT)[1]
    listed = resolve(tree, GYM_PATHS, launch.environment)
    if listed is None or not isinstance(own, dict):
        return GymFiles(tree, lacks_server=False)
    files = _Files(launch)
    values = merge(files.merged(listed.value), own)
    is_defined = files.has_shipped or _defines_server(values)
    # A reference in one of the files starts from Gym's section, and one in the config from its top.
    return GymFiles(values | put(tree, GYM_ROOT, values), lacks_server=files.some_unread and not is_defined)


def _defines_server(values: Tree) -> bool:
    models = locate(values, f"{GYM_SERVER}.responses_api_models")[1] or {}
    return any(isinstance(model, dict) and "entrypoint" in model for _, model in children(models))


class _Files:
    def __init__(self, launch: Launch) -> None:
        starts = [Path(os.path.abspath(each)) for each in (launch.folder, *launch.lineage[:1])]
        checkouts = (folder for start in starts for folder in (start, *start.parents))
        gym = next((folder / SUBMODULE for folder in checkouts if os.path.isdir(folder / SUBMODULE)), None)
        self.roots = [launch.folder, gym] if gym else [launch.folder]
        self.seen: set[str] = set()
        self.has_shipped = self.some_unread = False

    def merged(self, names: object) -> Tree:
        values: Tree = {}
        for name in names if isinstance(names, list) else [names]:
            own = self._own(name)
            inner = own.get("config_paths")
            if isinstance(inner, Leaf) and inner.is_list:
                values = merge(values, self.merged(inner.value))
            values = merge(values, put(own, "config_paths", None))
        return values

    def _own(self, name: object) -> Tree:
        """Read a file, unless it was read before. A name that only running could give counts as not found."""
        if str(name) in self.seen:
            return {}
        self.seen.add(str(name))
        self.has_shipped |= name in SHIPPED
        places = [root / name for root in self.roots] if isinstance(name, str) and len(self.seen) <= MAX_FILES else []
        file = next(filter(os.path.isfile, places), None)
        if file is None:
            self.some_unread = True
            return {}
        own = parse(read_bytes(file), str(file))
        return own if isinstance(own, dict) else {}
