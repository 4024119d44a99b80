"""Read the exact distribution out of a real sampler, by standing in for its random number generator."""

from collections.abc import Callable

import torch
from torch.overrides import TorchFunctionMode


class _Draws(TorchFunctionMode):
    """Keep the weights of each draw, and make one draw land on a chosen index.

    Samplers draw with ``multinomial``, or by taking the argmax of the weights divided by exponential noise.
    """

    def __init__(self, draw: int | None = None, index: int = 0) -> None:
        super().__init__()
        self.draw, self.index = draw, index
        self.weights: list[torch.Tensor] = []
        self.noise = None

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = getattr(function, "__name__", "")
        if name == "exponential_":
            self.noise = args[0]
        is_draw = name == "multinomial" or (name in ("div", "div_", "__truediv__") and args[1] is self.noise)
        if is_draw:
            self.weights.append(args[0].flatten().double().clone())
        result = function(*args, **(kwargs or {}))
        if is_draw and len(self.weights) == self.draw:
            if name == "multinomial":
                result.fill_(self.index)
            else:
                result.zero_()[..., self.index] = 1
        return result


def distribution(sample: Callable[[], int], vocabulary: int) -> list[float]:
    """Return the probability of each token that ``sample`` can return from its last draw.

    Samplers may reorder their weights, so each index is forced in turn to see which token it stands for.
    """
    with _Draws() as draws:
        token = sample()
    if not draws.weights:
        return [float(each == token) for each in range(vocabulary)]
    shares = draws.weights[-1] / draws.weights[-1].sum()
    probabilities = [0.0] * vocabulary
    for index in shares.nonzero().flatten().tolist():
        with _Draws(len(draws.weights), index):
            probabilities[sample()] += shares[index].item()
    return probabilities
