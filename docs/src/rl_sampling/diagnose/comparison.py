"""From signs to causes, for tokens that are in step."""

from collections.abc import Iterator

from rl_sampling.diagnose import causes
from rl_sampling.diagnose.causes import Evidence
from rl_sampling.diagnose.estimates import BLOCKS
from rl_sampling.diagnose.signs import LEAST_MASS, LEAST_TEMPERATURE_STEP, Odds, Side
from rl_sampling.diagnose.tokens import Tokens

#: A dump is sound only if it rules out what temperature 0.9 and top-p 0.9 would do: a stretch of the log-odds, a lost
#: mass, and a lead on likely tokens.
RULED_OUT_STRETCH, RULED_OUT_MASS, RULED_OUT_LEAD = 0.1, 0.05, 0.02
#: The noise of a gap of 0.15. A repetition penalty of 1.05 moves logits by about 1, and leaves twice that gap.
PENALTY_NOISE = 0.15**2 / 2
OR_STALE = "Stale weights look the same once training has changed how sure the model is, but never at the first step."


class Comparison:
    """The two sides of tokens that are in step, and inside the trainer's cut."""

    def __init__(self, tokens: Tokens, *, has_ids: bool) -> None:
        self.tokens, self.has_ids = tokens, has_ids
        self.engine = Side("engine", tokens)
        self.trainer = Side("trainer", tokens)
        self.pairs = ((self.engine, self.trainer), (self.trainer, self.engine))
        self.odds = Odds(tokens)
        self.both_jump = self.engine.jumps and self.trainer.jumps

    def findings(self) -> Iterator[Evidence]:
        temperature = self._stretched() or self._tilted()
        if temperature:
            yield temperature
        for side, other in self.pairs:
            if cut := self._jump(side, other) or self._lost_mass(side, other, bool(temperature)):
                yield cut
        if penalty := self.odds.penalty:
            message = (
                f"The engine rates a token that occurred before {penalty.value:.2f} lower in log-odds than the trainer "
                f"does, compared with a fresh one (standard error {penalty.error:.2f})."
            )
            yield Evidence(causes.PENALTY, message, {"log_odds": penalty.value})

    def under_noise(self) -> Evidence | None:
        """Find a temperature that noise is heavy enough to blur."""
        tilt = self.odds.tilt
        surer = self.trainer if tilt.value > 0 else self.engine
        is_tilted = tilt.size().exceeds(RULED_OUT_STRETCH) and surer.lead_in_doubt.exceeds(RULED_OUT_LEAD)
        if not is_tilted or self.engine.jumps or self.trainer.jumps:
            return None
        message = (
            f"Under heavy noise, the {surer.name} is the surer side, as at a lower temperature. Coarse quantisation "
            f"can do that too. {OR_STALE}"
        )
        return Evidence(causes.TEMPERATURE, message)

    @property
    def needs_ids(self) -> bool:
        """Whether the gap could be a penalty's, which only token ids would show."""
        surer = self.odds.stretch.size().exceeds(LEAST_TEMPERATURE_STEP)
        return not self.has_ids and not self.both_jump and surer and self.engine.noise > PENALTY_NOISE

    def doubt(self) -> str | None:
        """Why the lack of a finding does not show that the dump is sound."""
        if self.both_jump:
            one_temperature = self.engine.lead_on_likely.within(RULED_OUT_LEAD + self.engine.noise)
        elif self.needs_ids:
            return "One side is surer, too unevenly for a temperature. With token ids, a penalty could be tested."
        else:
            # A temperature of 0.9 gives well over this tilt, so half the usual margin rules it out.
            tilt = self.odds.tilt._replace(error=self.odds.tilt.error / 2)
            one_temperature = tilt.within(RULED_OUT_STRETCH) or self.engine.lead_in_doubt.within(RULED_OUT_LEAD)
        if not one_temperature:
            return "These tokens neither show a difference in temperature nor rule one out."
        if max(self.engine.lost_mass.high, self.trainer.lost_mass.high) > RULED_OUT_MASS + self.engine.noise:
            return "These tokens neither show a cut on one side nor rule one out."
        return None

    def _stretched(self) -> Evidence | None:
        """A temperature, from log-odds that are a multiple of the other side's."""
        stretch = self.odds.stretch
        sharper = self.trainer if stretch.value > 0 else self.engine
        # A penalty stretches the log-odds of repeated tokens, which can be most. Without ids, only evenness tells.
        share = 2 / 3 if self.has_ids and not self.odds.penalty else 4 / 5
        witnesses = [self.odds, Odds(self.tokens[~self.tokens.repeated])] if self.odds.penalty else [self.odds]
        if not all(odds.stretched(stretch.value, share) for odds in witnesses):
            return None
        # A fixed error in the logprobs, however small, is a large one in the log-odds of the surest tokens.
        if sharper.lead_in_doubt.value < LEAST_TEMPERATURE_STEP / 4:
            return None
        # Top-p stretches the log-odds too, even where it too seldom leaves one token to show a jump.
        if sharper.jumps or not (sharper.glides or sharper.lost_mass.value < LEAST_MASS or sharper.favours_likely(0)):
            return None
        if self.engine.jumps or self.trainer.jumps:
            return Evidence(
                causes.TEMPERATURE, f"The {sharper.name}'s log-odds are stretched, as at a lower temperature."
            )
        ratio = (2 + stretch.value) / (2 - stretch.value)
        message = (
            f"The trainer's log-odds are {ratio:.2f} times the engine's, so the engine's logprobs are at {ratio:.2f} "
            f"times the trainer's temperature.{self._source()}"
        )
        return Evidence(causes.TEMPERATURE, message, {"temperature_ratio": ratio})

    def _tilted(self) -> Evidence | None:
        """A temperature beside a cut. The cut bends the log-odds, so there is no ratio to give."""
        if not (self.engine.jumps or self.trainer.jumps):
            return None
        # About half of a temperature's step shows in this slope. A cut on one side alone works against it.
        least = LEAST_TEMPERATURE_STEP / 2 if self.both_jump else 0
        for side, other in self.pairs:
            if side.favours_likely(least) and not self.odds.penalty:
                message = (
                    f"The {side.name} raises likely tokens more than unlikely ones, which no cut does: its logprobs "
                    f"are at a lower temperature than the {other.name}'s."
                )
                return Evidence(causes.TEMPERATURE, message)
        return None

    def _source(self) -> str:
        """Tokens are likelier under the distribution that they were drawn from than under any other."""
        if self.trainer.lead.exceeds(0):
            return " The tokens fit the trainer's, so the engine's are the ones to correct."
        fit = " The tokens fit the engine's, so the trainer's are the ones to correct."
        return f"{fit if self.engine.lead.exceeds(0) else ''} {OR_STALE}"

    def _jump(self, side: Side, other: Side) -> Evidence | None:
        """Top-p or min-p on this side alone."""
        if not (side.jumps and not other.jumps and side.zeros >= BLOCKS and side.edge < 1 - LEAST_MASS):
            return None
        kept = 1 - side.lost_mass.value
        message = (
            f"The {side.name}'s logprob is exactly 0 on {side.zeros / len(self.tokens):.0%} of the tokens, where the "
            f"{other.name}'s probability is above about {side.edge:.2f}. The kept mass is {kept:.2f} on average."
        )
        return Evidence(causes.TRUNCATES[side.name], message, {"kept_mass": kept})

    def _lost_mass(self, side: Side, other: Side, temperature: bool) -> Evidence | None:
        """A cut that leaves no telling zeros: top-k, or the narrower of two."""
        # A penalty hides mass on tokens that are then too rare to be drawn. A temperature moves a cut that both apply.
        if self.odds.penalty or (temperature and self.both_jump):
            return None
        # A much lower temperature hides mass in the same way, up to about the mean square of the gap.
        if not side.lost_mass.exceeds(LEAST_MASS + side.noise * (2 if temperature else 1)):
            return None
        kept = 1 - side.lost_mass.value
        message = (
            f"The tokens that the {side.name} keeps hold {kept:.3f} of the {other.name}'s probability on average "
            f"(standard error {side.lost_mass.error:.3f}). Noise would leave that at 1."
        )
        return Evidence(causes.TRUNCATES[side.name], message, {"kept_mass": kept})
