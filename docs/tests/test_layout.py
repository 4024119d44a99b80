"""The shape of the package, which the contributing guide describes."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import rl_sampling

ROOT = Path(rl_sampling.__file__).parent
#: Each part imports only from those before it.
PARTS = ("model", "engines", "read", "frameworks", "launches", "check", "diagnose")
FOLDERS = [file.parent for file in ROOT.glob("frameworks/*/versions.toml")]
MODULES = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in ROOT.rglob("*.py")}
TREES = {name: ast.parse(file.read_text(encoding="utf-8")) for name, file in MODULES.items()}


def imported(module):
    """The package's own modules that one imports, inside its functions too."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rl_sampling"):
            base = node.module.removeprefix("rl_sampling")
            for alias in node.names:
                tries = (f"{base}.{alias.name}", f"{base}.{alias.name}.__init__", base, f"{base}.__init__")
                yield next(name[1:] for name in tries if name[1:] in MODULES)


def test_there_is_no_import_circle():
    assert set(TopologicalSorter({module: set(imported(module)) for module in MODULES}).static_order()) == set(MODULES)


def test_data_flows_one_way():
    rank = {module: PARTS.index(part) for module in MODULES if (part := module.split(".")[0]) in PARTS}
    assert [(one, other) for one in rank for other in imported(one) if rank.get(other, 0) > rank[one]] == []


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_only_a_framework_imports_from_its_folder(folder):
    own = f"frameworks.{folder.name}."
    others = (module for module in MODULES if not module.startswith(own))
    assert [module for module in others if any(name.startswith(own) for name in imported(module))] == []


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_folders_have_files_of_the_same_names(folder):
    jobs = (
        "adapter behaviours checkout engine facts guards keys launches layout metrics reader releases request trainer"
    )
    assert {file.stem for file in folder.glob("*.py")} >= set(jobs.split())


@pytest.mark.parametrize("part", ["model", "read", "launches", "diagnose"])
def test_the_general_parts_name_no_framework(part):
    names = re.compile(r"(?i)nemo|\btrl|\bverl|grpo|actor_rollout_ref|ray\.sub")
    assert [file.name for file in (ROOT / part).rglob("*.py") if names.search(file.read_text(encoding="utf-8"))] == []


def test_no_two_classes_share_a_name():
    """Files of one name in the frameworks' folders do one job, so they count as one place."""
    places = defaultdict(set)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_") and node.name != "Release":
                places[node.name].add(re.sub(r"^frameworks\.\w+\.", "frameworks.*.", module))
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
