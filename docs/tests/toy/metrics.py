"""What a run of Toy logs."""

from rl_sampling.frameworks.logs import DumpKeys, Logs
from rl_sampling.model.metrics import Metric

LOGS = Logs([Metric("toy/gap", lambda pair: pair.size)], DumpKeys("drawn", "rescored", "counts", "ids"))
