"""NeMo-RL's behaviours."""

from rl_sampling.behaviours.model import Page, keeping

MAIN = Page("design-docs/sampling-params")
GENERATION = Page("design-docs/generation")
UNFUSE = keeping({"megatron_cfg.use_fused_linear_logprobs": False})

BEHAVIOURS = (
    MAIN.section("turning-top-k-off", "Turning top-k off"),
    MAIN.section("sentinel-table", "Sentinel table"),
    MAIN.section("http-rollouts", "HTTP rollouts"),
    MAIN.section("gym-refuses-top-k", "Gym refuses top-k"),
    MAIN.section("validation-sampling", "Validation sampling"),
    MAIN.section("greedy", "Greedy"),
    MAIN.section("temperature-zero", "Temperature zero"),
    MAIN.section("filtered-logprobs", "Filtered logprobs"),
    MAIN.section("reported-logprobs", "Reported logprobs", keeping({"vllm_cfg.logprobs_mode": "processed_logprobs"})),
    GENERATION.section("config-keys", "Config keys"),
    GENERATION.section("overrides", "Overrides"),
    GENERATION.section("unread-keys", "Unread keys"),
    GENERATION.section(
        "checkpoint-defaults",
        "Checkpoint defaults",
        keeping({"vllm_kwargs.generation_config": "vllm"}),
        keeping("remove {parameter} from generation_config.json"),
    ),
    GENERATION.section("evaluation", "Evaluation", keeping({"backend": "vllm"})),
    GENERATION.section("fused-logprobs", "Fused logprobs", UNFUSE),
    GENERATION.section("fused-temperature", "Fused temperature", UNFUSE),
    Page("design-docs/importance-sampling").section("outside-the-kept-set", "Outside the kept set"),
)
