"""The baseline: what a user would write to get `token_mult_prob_error` from a dump."""

import json
import sys

import numpy as np

total = count = 0
with open(sys.argv[1], encoding="utf-8") as file:
    for line in file:
        sample = json.loads(line)
        mask = np.array(sample["token_loss_mask"][0]) * sample["sample_loss_mask"][0] > 0
        gap = np.array(sample["generation_logprobs"][0]) - np.array(sample["prev_logprobs"][0])
        total += np.exp(np.abs(gap[mask])).sum()
        count += mask.sum()
print(total / count)
