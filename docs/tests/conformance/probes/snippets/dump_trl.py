import json
from pathlib import Path

from trl import GRPOTrainer


class DumpingTrainer(GRPOTrainer):
    def _get_per_token_logps_and_entropies(self, *args, **kwargs):
        result = super()._get_per_token_logps_and_entropies(*args, **kwargs)
        self.scored = result[0].detach()
        return result

    def _compute_loss(self, model, inputs):
        loss = super()._compute_loss(model, inputs)
        if model.training and self.accelerator.is_main_process:
            columns = {
                "engine_logprobs": inputs["sampling_per_token_logps"],
                "trainer_logprobs": inputs.get("old_per_token_logps", self.scored),
                "tokens": inputs["completion_ids"],
                "mask": inputs["completion_mask"] * inputs.get("tool_mask", 1),
            }
            Path("logprobs").mkdir(exist_ok=True)
            with open(f"logprobs/step{self.state.global_step + 1}.jsonl", "a") as file:
                for row in range(len(self.scored)):
                    line = {key: rows[row].tolist() for key, rows in columns.items()}
                    print(json.dumps(line), file=file)
        return loss
