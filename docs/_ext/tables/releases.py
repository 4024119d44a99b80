"""The versions and the targets that the site covers."""

from rl_sampling import engines
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.releases import label
from tables.parts import part, table, with_main


@part
def versions() -> str:
    names = [f"{SYSTEMS[key].name} {label(module.releases.VERSIONS)}" for key, module in FRAMEWORKS.items()]
    names += [f"{SYSTEMS[key].name} {SYSTEMS[key].versions[0]}" for key in engines.ENGINES]
    return with_main(f"Versions: {'; '.join(names)}.")


@part
def targets() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        releases = [module.releases(version) for version in module.releases.VERSIONS]
        spans = {
            path: label([each.version for each in releases if path in module.adapter.paths(each)])
            for path in module.adapter.PATHS
        }
        for span in dict.fromkeys(spans.values()):
            rows.append([f"`{framework}`", " ".join(f"`{path}`" for path in spans if spans[path] == span), span])
    return table(["Framework", "Paths", "Releases"], rows)
