from verl.experimental.agent_loop.single_turn_agent_loop import SingleTurnAgentLoop


class PenaltyLoop(SingleTurnAgentLoop):
    def __init__(self, *args, extra_sampling, **kwargs):
        super().__init__(*args, **kwargs)
        self.extra_sampling = dict(extra_sampling)

    async def run(self, sampling_params, **kwargs):
        return await super().run(sampling_params | self.extra_sampling, **kwargs)
