"""One pass of a config through a framework's adapter: what it is given, and what it records on the way."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from rl_sampling import engines
from rl_sampling.engines.behaviours import GREEDY_TRAINING
from rl_sampling.errors import Rejected, Unsupported
from rl_sampling.model.behaviour import Behaviour
from rl_sampling.model.distribution import Distribution, asked
from rl_sampling.model.hazard import Harm
from rl_sampling.model.parameters import PARAMETERS
from rl_sampling.model.releases import Release
from rl_sampling.model.trace import Trace
from rl_sampling.model.values import Config, grouped, without_none
from rl_sampling.stages import Cause, Stage

R = TypeVar("R", bound=Release)
F = TypeVar("F")


@dataclass(kw_only=True)
class Run(Generic[R, F]):
    framework: str
    path: str
    release: R
    facts: F
    validation: bool = False
    #: The contents of the checkpoint's `generation_config.json`.
    checkpoint: Config = field(default_factory=dict)
    #: Each engine's version, where it is not the one that the engine's adapter describes by default.
    engine_versions: Mapping[str, str] = field(default_factory=dict)

    #: The config key that gives the engine a parameter, where that is not the parameter's own name.
    keys: dict[str, str] = field(default_factory=dict)
    causes: list[Cause] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inherits: tuple[str, ...] = ()

    def because(
        self, stage: Stage, behaviour: str, *names: str, key: str = "", system: str = "", what: str = ""
    ) -> None:
        """Record that `behaviour` decides these parameters at `stage`. For one key, the first cause counts.

        At `sent` and `applied`, a cause is a finding only if a written value is not followed, or the trainer disagrees.
        At the later stages each cause is a finding, so record only a real difference.
        """
        for name in names:
            own = key or self.keys.get(name, name)
            self.causes.append(Cause(name, stage, behaviour, own, system or self.framework, what))

    def hazard(self, behaviour: Behaviour, key: str, *, as_note: bool = False) -> None:
        """Record that the config's `key` meets a hazard, unless this release lacks it or the run does not train.

        `as_note` is for harm that is only likely, and for a dropped correction that the config does not ask for.
        """
        hazard = behaviour.hazard
        assert hazard is not None
        if self.validation or not hazard.is_in(self.release):
            return
        what = hazard.what.replace("`", "")
        if as_note:
            self.notes.append(f"{what} {hazard.instead.replace('`', '')}")
            return
        stage: Stage = "correction" if hazard.harm is Harm.CORRECTION else "rollout"
        self.because(stage, behaviour.id, "", key=key, what=what)

    def assume(self, behaviour: str, key: str, what: str) -> None:
        """Record that the trace goes on from a fact that is not known, and that could change the verdict."""
        self.because("assumed", behaviour, "", key=key, what=what)

    def inherit(self, behaviour: str, *names: str) -> None:
        """Record that the checkpoint, or else the engine, fills in these parameters."""
        self.inherits += names
        self.causes += [Cause(name, "applied", behaviour, "", self.framework) for name in names]

    def engine(self, name: str) -> str:
        """An engine at the version of this run, as the functions of `engines` take it."""
        return f"{name}@{self.engine_versions.get(name, '')}"

    def serve(
        self, engine: str, body: Config, inherits_by: str = "", defaults: Config | None = None, **options: str
    ) -> dict[str, Any]:
        """The parameters that an engine makes of an HTTP request, or transformers of a `GenerationConfig`.

        `inherits_by` is the behaviour by which the checkpoint fills them in; without one, it is not read.
        `defaults` are the server's own, which come before the checkpoint's.
        """
        checkpoint = self.checkpoint if inherits_by else {}
        defaults = defaults or {}
        with self._laid_at_keys():
            params = engines.served(self.engine(engine), body, {**checkpoint, **defaults}, **options)
        if inherits_by:
            taken = [name for name in checkpoint if name in PARAMETERS and name in params and name not in body]
            open_to_it = dict.fromkeys([*engines.inheritable(self.engine(engine), body), *taken])
            self.inherit(inherits_by, *(name for name in open_to_it if name not in defaults))
        dropped = [name for name in without_none(grouped(body)) if name in PARAMETERS and name not in params]
        self.because("applied", "other-keys", *dropped, system=engine)
        return params

    def sample(self, engine: str, params: Config) -> Distribution:
        """What the engine samples from. Its refusals and its changes are laid at the config's keys."""
        with self._laid_at_keys():
            applied, changed = engines.explained(self.engine(engine), params)
            for name, value in params.items():
                if isinstance(value, float) and math.isnan(value):
                    raise Unsupported(f"{name}=nan is not a number, and {engine} takes it without a word", name)
        for name, behaviour in changed.items():
            self.because("applied", behaviour, name, system=engine)
        if applied.greedy:
            voided = [name for name in params if name in PARAMETERS and not asked(name, params[name]).greedy]
            self.because("applied", "off-and-greedy-values", *voided, system=engine)
        return applied

    def require_harmless(self, engine: str, section: str, arguments: Config, applied: Distribution) -> None:
        """Raise unless the engine's `arguments`, which are under `section` in the config, leave `applied` alone."""
        try:
            engines.require_harmless(self.engine(engine), arguments, applied)
        except (Rejected, Unsupported) as error:
            is_parameter = error.key in applied.parameters
            error.key = self.keys.get(error.key, error.key) if is_parameter else f"{section}.{error.key}"
            raise

    def reported(self, engine: str, applied: Distribution, mode: str | None = None) -> Distribution | None:
        """What the engine's logprobs describe. No mode means that none is asked for."""
        with self._laid_at_keys():
            return engines.reported(self.engine(engine), applied, mode)

    @contextmanager
    def _laid_at_keys(self) -> Iterator[None]:
        try:
            yield
        except (Rejected, Unsupported) as error:
            error.key = self.keys.get(error.key, error.key)
            raise

    def compare_reported(
        self, applied: Distribution, reported: Distribution | None, behaviour: str, system: str
    ) -> None:
        """Record where the logprobs that `system` reports leave out something that was applied."""
        if reported is not None:
            self.because("reported", behaviour, *applied.differences(reported), system=system)

    def compare_scored(self, applied: Distribution, scored: Distribution, behaviour: str, why: str = "") -> None:
        """Record where the trainer departs from the sampler: by `behaviour`, unless the value was changed before.

        `why` is a sentence for the finding, where the two distributions alone would leave a reader puzzled.
        """
        names = applied.differences(scored)
        for name in names:
            key = self.keys.get(name, name)
            earlier = (c for c in self.causes if c.parameter == name and c.key in (key, "") and c.stage != "reported")
            cause = next(earlier, Cause(name, "scored", behaviour, key, self.framework, why))
            self.causes.append(cause._replace(stage="scored"))
        if applied != scored and not names:
            first = applied.cuts.effective[0].parameter
            self.because("scored", "filter-order", first, what="The filters run in another order.")

    def trace(
        self,
        written: Config,
        engine: str,
        sent: Config,
        applied: Distribution,
        reported: Distribution | None = None,
        scored: Distribution | None = None,
        *,
        weighted: bool = False,
        by_sequence: bool = False,
        metered: bool = True,
        outside: float = 0.0,
    ) -> Trace:
        if scored is not None and applied.greedy:
            name = next(step.parameter for step in applied.steps if step.greedy)
            self.hazard(GREEDY_TRAINING, self.keys.get(name, name))
        return Trace(
            written=dict(written),
            engine=engine,
            sent=dict(sent),
            applied=applied,
            reported=reported,
            scored=scored,
            weighted=weighted,
            by_sequence=weighted and by_sequence,
            metered=metered and reported is not None,
            inherits=self.inherits,
            outside=outside,
            causes=tuple(self.causes),
            notes=tuple(filter(None, [*self.notes, engines.caveat(self.engine(engine))])),
        )
