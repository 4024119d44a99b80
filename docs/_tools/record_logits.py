"""Record the logits that the pages use. Needs torch and transformers, and downloads the model (270 MB)."""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "A baker has 12 eggs and uses 5. How many are left? Explain."
STEPS, KEPT, NAMED = 24, 200, 12
FILE = Path(__file__).parents[1] / "src" / "rl_sampling" / "recorded.json"


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    chat = [{"role": "user", "content": QUESTION}]
    inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    torch.manual_seed(0)
    recipe = {"do_sample": True, "temperature": 0.8, "top_p": 0.9, "top_k": 50}
    result = model.generate(**inputs, **recipe, max_new_tokens=STEPS, output_logits=True, return_dict_in_generate=True)
    prompt = inputs["input_ids"][0].tolist()
    answer = result.sequences[0, len(prompt) :].tolist()

    positions = []
    for step, (logits,) in enumerate(result.logits):
        best = logits.topk(KEPT)
        ids = best.indices.tolist()
        positions.append(
            {
                "tokens": [tokenizer.decode(token) for token in ids[:NAMED]],
                "logits": [round(x, 4) for x in best.values.tolist()],
                "mass": round(logits.softmax(-1)[ids].sum().item(), 4),
                "prompt": [index for index, token in enumerate(ids) if token in prompt],
                "output": [index for index, token in enumerate(ids) if token in answer[:step]],
            }
        )
    about = {"model": MODEL, "license": "Apache-2.0", "question": QUESTION, "answer": tokenizer.decode(answer)}
    FILE.write_text(json.dumps(about | {"positions": positions}, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
