"""The configs that the verl probe tries. Keys are those of actor_rollout_ref.rollout; nested ones are dotted."""

ROLLOUT = "actor_rollout_ref.rollout"
PENALTY = {"repetition_penalty": 1.2}
RECIPE = {"temperature": 0.8, "top_p": 0.9, "top_k": 50}
VALIDATION = {"val_kwargs.temperature": 0.6, "val_kwargs.top_p": 0.95, "val_kwargs.top_k": 20}
SAMPLED = {"val_kwargs.do_sample": True}
# 0.6 runs the agent loop only when told to.
ASYNC = {"mode": "async"}

# Behaviour: [(config, whether the request is for validation)].
REQUESTS = {
    "verl-drops-the-penalty": [({}, False), (PENALTY, False), (PENALTY, True), (ASYNC, False)],
    "penalty-needs-a-plus": [({"min_p": 0.05}, False), ({"val_kwargs.repetition_penalty": 1.2}, True)],
    "top-k-per-engine": [
        *(({"top_k": top_k}, False) for top_k in (None, -2, 0)),
        (RECIPE, False),
        (RECIPE | ASYNC, False),
        ({"mode": "sync"}, False),
    ],
    "do-sample-is-ignored": [
        ({"do_sample": False}, False),
        ({"do_sample": False} | ASYNC, False),
        ({"temperature": 0}, False),
        (VALIDATION, True),
        (VALIDATION | ASYNC, True),
    ],
    "verl-validation": [
        ({}, True),
        (RECIPE, True),
        (RECIPE | SAMPLED, True),
        (RECIPE | VALIDATION | SAMPLED, True),
        (RECIPE | VALIDATION | SAMPLED, False),
        ({"temperature": 0} | VALIDATION | SAMPLED, True),
        ({"temperature": 0} | SAMPLED, False),
    ],
}

OVERRIDES = [
    [],
    *([f"{prefix}{ROLLOUT}.repetition_penalty=1.1"] for prefix in ("", "+", "++")),
    *([f"{prefix}{ROLLOUT}.top_k=50"] for prefix in ("", "+", "++", "~")),
    *([f"~{ROLLOUT}.{key}"] for key in ("top_k", "repetition_penalty")),
    *([f"{ROLLOUT}.top_k={text}"] for text in ("null", "None")),
    [f"+{ROLLOUT}.min_p=0.05"],
    [f"{ROLLOUT}.val_kwargs.temperature=1e-1", f"{ROLLOUT}.val_kwargs.do_sample=True"],
    [f"+{ROLLOUT}.repetition_penalty=1.1", f"{ROLLOUT}.repetition_penalty=1.2"],
]

WITHOUT_PENALTY = {"temperature": 1.0, "top_p": 1.0, "top_k": -1}
SERVER = [(ASYNC, WITHOUT_PENALTY), (ASYNC | PENALTY, WITHOUT_PENALTY)]

CUSTOM_LOOP = PENALTY | {
    "agent.agent_loop_config_path": "verl_penalty_loop.yaml",
    "agent.default_agent_loop": "penalty_loop",
}

SCORED = [{"temperature": temperature} for temperature in (1.0, 0.7, 0)]
