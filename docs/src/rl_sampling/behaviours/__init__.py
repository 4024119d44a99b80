"""Each upstream behaviour, described once: its id, its section and its remedies."""

from rl_sampling.behaviours import checker, diagnose, engines, nemo_rl, trl, verl
from rl_sampling.behaviours.model import Behaviour

BEHAVIOURS: dict[str, Behaviour] = {
    behaviour.id: behaviour
    for module in (nemo_rl, trl, verl, engines, checker, diagnose)
    for behaviour in module.BEHAVIOURS
}
