"""Put a recorded row to the adapters, and say where they disagree with it."""

import math
import re

from rl_sampling import Rejected, Unsupported, engines, probabilities, request, trace
from rl_sampling.check.overrides import Override
from rl_sampling.check.tree import find, plain
from rl_sampling.check.verl import ROLLOUT, VerlLaunch
from rl_sampling.frameworks import Target, nemo_gym, nemo_rl, nemo_trainer, trl, verl
from rl_sampling.frameworks.fields import fields
from rl_sampling.params import SAMPLING_KEYS, Params, flatten, pick

TOLERANCE = 5e-6


def reported(engine, logits, params, mode, prompt=(), output=()):
    sampled = engines.applied(engine, params, "torch", len(logits))
    return engines.reported(engine, sampled, mode)(logits, prompt, output)


def served(engine, body, generation_config):
    return engines.applied(engine, engines.ENGINES[engine].served(body, generation_config))


def handler(target, config, request):
    return {"vllm-http": nemo_gym.vllm_handler, "trtllm-http": nemo_gym.trtllm_handler}[Target.parse(target).path](
        config, request
    )


def guard(target, config):
    nemo_trainer.set_up(Target.parse(target).path, nemo_rl.completed(config))


def scored(target, config, logits):
    if target.startswith("nemo-rl"):  # the trainer alone, since an engine would refuse some of these values first
        return nemo_trainer.scored(Params("nemo-rl", config), len(logits))(logits)
    return trace(target, config).scored(logits)


def applied(target, config, generation_config, logits, prompt):
    return trace(target, config, generation_config=generation_config, validation=True).applied(logits, prompt)


def replays(target, config):
    _, path, version = Target.parse(target)
    request(target, config)
    return trl.replays(path, version, Params("trl", trl.DEFAULTS | config))


def server(target, config, request):
    _, path, version = Target.parse(target)
    return verl.server(path, verl.rollout_config(config, version), request)


def custom_loop(target, config):
    """The loop on the verl page adds the configured penalty to the request."""
    return server(target, config, request(target, config) | pick(config, "repetition_penalty"))


class Composition(VerlLaunch):
    def read(self):
        """Stop where Hydra does."""


def compose(target, overrides):
    launch = Composition({}, [Override.parse(text) for text in overrides], Target.parse(target))
    if launch.refused:
        raise Rejected(launch.refused[0][1])
    rollout = flatten(plain(find(launch.tree, ROLLOUT)))
    return {key: value for key, value in rollout.items() if key.removeprefix(verl.VAL) in SAMPLING_KEYS}


def masked(logprobs, mask):
    outside = math.log(trace("nemo-rl", {}).outside)
    return [outside if x == -math.inf else x for x, counts in zip(logprobs, mask, strict=True) if counts]


CALLS = {
    "fields": lambda target, name: sorted(fields(name, Target.parse(target).version)),
    "schema": lambda target, config: pick(nemo_rl.launched(config), *config),
    "mode": lambda target, config: nemo_rl.logprobs_mode("vllm", config),
    "custom-loop": custom_loop,
    "probabilities": lambda engine, logits, params, **seen: probabilities(
        engine, logits, sampler="torch", **seen, **params
    ),
    "request": request,
    **{
        call.__name__: call
        for call in (reported, served, handler, guard, scored, applied, replays, server, compose, masked)
    },
}


def disagreement(row):
    """None if the adapters agree with the row."""
    given = row["input"]
    try:
        got = CALLS[row["call"]](**given)
    except Rejected as error:
        got = error
    except Unsupported as error:
        # The adapters do not list every keyword that an engine has, so they decline the ones they do not know.
        if "error" in row and any(key not in SAMPLING_KEYS for key in given.get("params", ())):
            return None
        got = error
    if "error" in row:
        agrees = isinstance(got, Rejected) and _words(row["error"]["message"]) in str(got)
    elif isinstance(got, Exception):
        agrees = isinstance(got, Rejected) and "NaN" in str(got) and "nan" in str(row["result"])
    elif row["call"] == "served":
        agrees = got == engines.applied(given["engine"], row["result"])
    elif row["call"] == "masked":  # the caller's mask stays as it was, so the position still counts
        after = row["result"]
        agrees = got == [x for x, counts in zip(after["logprobs"], after["mask"], strict=True) if counts]
    elif "logits" in given:
        agrees = _same_probabilities(got, row["result"], row.get("ties", False))
    else:
        agrees = got == row["result"]
    return None if agrees else f"{given}\n  upstream: {row.get('error') or row['result']}\n  adapter:  {got!r}"


def _words(message):
    """Upstream's message, without the frame and the advice that pydantic or Hydra adds."""
    inner = re.search(r"""(Input should be a valid \w+)|Error\("(.*)"\)|^(Could not .*)""", message)
    return inner[inner.lastindex] if inner else message


def _same_probabilities(got, want, ties):
    if ties:  # which tied token is kept is arbitrary, so compare how many are
        got, want = sorted(got), sorted(want)
    return len(got) == len(want) and all(
        math.isclose(a, b, abs_tol=TOLERANCE) and (a > 1e-30) == (b > 0) for a, b in zip(got, want, strict=True)
    )
