from verl.experimental.agent_loop.single_turn_agent_loop import SingleTurnAgentLoop


class PenaltyLoop(SingleTurnAgentLoop):
    async def run(self, sampling_params, **kwargs):
        penalty = self.config.actor_rollout_ref.rollout.repetition_penalty
        params = {**sampling_params, "repetition_penalty": penalty}
        return await super().run(params, **kwargs)
