"""The tables of releases and targets."""

from rl_sampling import engines
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks import FRAMEWORKS
from rl_sampling.releases import label
from tables.parts import part, table


@part
def versions() -> str:
    names = [f"{SYSTEMS[key].name} {label(module.Release.VERSIONS)}" for key, module in FRAMEWORKS.items()]
    names += [f"{SYSTEMS[key].name} {SYSTEMS[key].versions[0]}" for key in engines.ENGINES]
    return f"Versions: {'; '.join(names)}."


@part
def targets() -> str:
    rows = []
    for framework, module in FRAMEWORKS.items():
        table_of_releases = module.Release
        spans = {
            path: label([v for v in table_of_releases.VERSIONS if path in module.paths(table_of_releases(v))])
            for path in module.PATHS
        }
        for span in dict.fromkeys(spans.values()):
            rows.append([f"`{framework}`", " ".join(f"`{path}`" for path in spans if spans[path] == span), span])
    return table(["Framework", "Paths", "Releases"], rows)
