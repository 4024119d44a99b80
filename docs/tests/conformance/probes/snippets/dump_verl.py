import itertools
import json
from pathlib import Path

from verl.utils.debug.metrics import calculate_debug_metrics as measure

STEPS = itertools.count(1)
COLUMNS = {
    "engine_logprobs": "rollout_log_probs",
    "trainer_logprobs": "old_log_probs",
    "tokens": "responses",
    "mask": "response_mask",
}


def calculate_debug_metrics(data):
    Path("logprobs").mkdir(exist_ok=True)
    with open(f"logprobs/step{next(STEPS)}.jsonl", "w") as file:
        for row in data.batch:
            line = {key: row[name].tolist() for key, name in COLUMNS.items()}
            print(json.dumps(line), file=file)
    return measure(data)
