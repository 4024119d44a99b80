"""The table of hazards, from their behaviours and the tables of releases."""

from citations import mark
from rl_sampling.behaviours import BEHAVIOURS
from rl_sampling.evidence import SYSTEMS
from rl_sampling.frameworks.registry import FRAMEWORKS
from rl_sampling.model.behaviour import Behaviour
from rl_sampling.model.hazard import Hazard
from rl_sampling.model.releases import Release
from rl_sampling.model.scope import in_words
from tables.parts import part, table, with_main


@part
def hazards() -> str:
    rows = [_row(behaviour, behaviour.hazard) for behaviour in BEHAVIOURS.values() if behaviour.hazard]
    return table(["What happens", "Releases", "What to write"], rows)


def _row(behaviour: Behaviour, hazard: Hazard) -> list[str]:
    framework = next((each for each in FRAMEWORKS.values() if behaviour in each.behaviours), None)
    source, releases = hazard.source, "all"
    if framework:
        source = source or framework.releases.features()[hazard.feature].source
        releases = f"{SYSTEMS[framework.name].name} {_spans(framework.releases, hazard)}"
    what = f'<a id="{behaviour.id}"></a>**{behaviour.title}.** {hazard.what}{source and mark(source)}'
    return [what, with_main(releases), hazard.instead]


def _spans(releases: type[Release], hazard: Hazard) -> str:
    return in_words([version for version in releases.VERSIONS if hazard.is_in(releases(version))], releases)
