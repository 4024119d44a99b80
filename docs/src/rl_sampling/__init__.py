"""Small reference adapters for sampling in NeMo-RL, TRL and verl."""

from rl_sampling.engines import probabilities
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.frameworks.target import request, trace
from rl_sampling.model.distribution import Distribution
from rl_sampling.model.trace import Trace

__all__ = ["Distribution", "Rejected", "Trace", "Unsupported", "probabilities", "request", "trace"]
