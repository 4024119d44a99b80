"""Dumps as they are really written, and ones that are broken."""

import gzip
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from samples import PAIRS, SECRET, nemo_rl, plain

from rl_sampling import cores
from rl_sampling.cli import main
from rl_sampling.diagnose import batches, source, tally

TEXT = "".join(json.dumps(line) + "\n" for line in nemo_rl("none"))
GOOD = '{"engine_logprobs": [-1], "trainer_logprobs": [-1]}\n'


def test_the_metrics_follow_the_frameworks_formulas(diagnose, write, monkeypatch):
    monkeypatch.setattr(batches, "SIZE", 500)
    engine, trainer = (PAIRS[f"matched-cut.{side}"].astype(float) for side in ("engine", "trainer"))
    mixture = np.log(np.exp(engine) / 2 + np.exp(trainer) / 2)

    def k3(log_ratio):
        return np.mean(np.exp(log_ratio) - 1 - log_ratio)

    assert diagnose(write(nemo_rl("matched-cut"))).metrics == pytest.approx(
        {
            "token_mult_prob_error": np.exp(abs(engine - trainer)).mean(),
            "gen_kl_error": k3(trainer - engine),
            "policy_kl_error": k3(engine - trainer),
            "js_divergence_error": (k3(trainer - mixture) + k3(engine - mixture)) / 2,
            "sampling_importance_ratio": np.exp(trainer - engine).mean(),
            "sampling/sampling_logp_difference/mean": abs(engine - trainer).mean(),
            "sampling/sampling_logp_difference/max": abs(engine - trainer).max(),
            "training/rollout_probs_diff_mean": abs(np.exp(engine) - np.exp(trainer)).mean(),
            "training/rollout_probs_diff_max": abs(np.exp(engine) - np.exp(trainer)).max(),
            "rollout_corr/kl": (engine - trainer).mean(),
            "rollout_corr/k3_kl": k3(trainer - engine),
        }
    )


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        "\n" + TEXT.replace("\n", "\n \n"),
        TEXT.rstrip(),
        gzip.compress(TEXT.encode()),
        "\0" * 5000 + TEXT,
        [line | {"advantages": [[0.123456789] * 2000], "idx": 0} for line in nemo_rl("none")],
        [{"advantages": [[0.123456789] * 2000]} | line for line in nemo_rl("none")],
        [{key: value[0] for key, value in line.items() if key != "idx"} for line in nemo_rl("none")],
        [line | {"token_loss_mask": [[bool(x) for x in line["token_loss_mask"][0]]]} for line in nemo_rl("none")],
        [line | {"token_loss_mask": [[float(x) for x in line["token_loss_mask"][0]]]} for line in nemo_rl("none")],
        [*nemo_rl("none"), *(line | {"sample_loss_mask": [0.0]} for line in nemo_rl("shifted"))],
        [*plain("none"), {"engine_logprobs": [], "trainer_logprobs": [[]], "mask": None}],
    ],
    ids=[
        "bom",
        "crlf",
        "blank-lines",
        "no-last-newline",
        "gzip",
        "nul-first",
        "long-unused-last",
        "long-unused-first",
        "unwrapped",
        "true-false",
        "floats",
        "masked-samples",
        "empty-response",
    ],
)
def test_other_spellings_give_the_same_result(diagnose, write, content):
    clean, other = diagnose(write(TEXT)), diagnose(write(content))
    assert (other.causes, other.tokens, other.notes) == (clean.causes, clean.tokens, clean.notes)
    assert other.metrics == pytest.approx(clean.metrics)


@pytest.mark.parametrize(
    "end", ['{"content": [["{}', '{"prev_logprobs": [[-Infin', '{"prev_logprobs": [[-1,\n', "{\0\0"]
)
def test_a_crash_loses_only_the_last_line(diagnose, write, end):
    result = diagnose(write(TEXT + end))
    assert (result.code, result.tokens) == (0, 12 * 128) and "last line, 13, is cut short" in result.words


@pytest.mark.parametrize(
    ("damage", "lost"),
    [("\0" * 4096, 0), ('{"content": [["a' + "\0" * 4096, 0), ('{"content": [["a\n', 0), ('{"content": [["a', 1)],
    ids=["nul", "cut-and-nul", "cut", "cut-and-joined"],
)
def test_a_resumed_job_writes_on_after_a_crash(diagnose, write, damage, lost):
    lines = TEXT.splitlines(keepends=True)
    result = diagnose(write("".join([*lines[:5], damage, *lines[5:]])))
    assert (result.code, result.tokens) == (0, (12 - lost) * 128)
    assert ("were left out: 6." in result.words) == ("\0" not in damage)


def test_a_gzip_file_that_is_cut_short_is_read_as_far_as_it_goes(diagnose, write):
    result = diagnose(write(gzip.compress(TEXT.encode())[:-2000], "dump.jsonl.gz"))
    assert result.code == 0 and 8 * 128 < result.tokens < 12 * 128 and "gzip file is cut short" in result.words


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(pack):
    command = [sys.executable, "-c", "from rl_sampling.cli import main; main()", "diagnose", "-"]
    assert b"cause: numerics" in subprocess.check_output(command, input=pack(TEXT.encode()))


def test_a_pipe_with_no_writer_does_not_hang(diagnose, write, monkeypatch):
    monkeypatch.setattr(source, "PATIENCE", 0.01)
    os.mkfifo("pipe")
    assert "pipe: the file is empty" in diagnose("pipe").errors


@pytest.mark.parametrize(
    "keys",
    [
        ("engine_logprobs", "trainer_logprobs", "response_mask"),
        ("engine_logprobs", "trainer_logprobs", "loss_mask"),
        ("rollout_log_probs", "old_log_probs", "response_mask"),
        ("sampling_per_token_logps", "old_per_token_logps", "completion_mask"),
        ("sampling_per_token_logps", "old_per_token_logps", "tool_mask"),
    ],
)
def test_the_frameworks_own_names(diagnose, write, keys):
    names = ("generation_logprobs", "prev_logprobs", "token_loss_mask")
    result = diagnose(
        write([{new: line[old] for new, old in zip(keys, names, strict=True)} for line in nemo_rl("none")])
    )
    assert (result.causes, result.tokens) == (["numerics"], 12 * 128)


def test_every_mask_counts_and_a_longer_one_by_its_end(diagnose, write):
    masks = {"mask": [0] * 8 + [1] * 120, "attention_mask": [1] * 148 + [0] * 10}
    assert diagnose(write([line | masks for line in plain("none")])).tokens == 12 * 110


@pytest.mark.parametrize("spelling", [int, float, bool])
def test_the_masks_of_long_lines(diagnose, write, spelling):
    lines = [line | {"content": ["word " * 2000], "last": 0} for line in nemo_rl("none")]
    for line in lines:
        line["token_loss_mask"] = [list(map(spelling, line["token_loss_mask"][0]))]
    assert diagnose(write(lines)).metrics == diagnose(write(TEXT)).metrics
    lines[3]["token_loss_mask"] = [[1, 0]]
    assert "dump.jsonl:4: token_loss_mask has 2 values" in diagnose(write(lines)).errors


@pytest.mark.parametrize("last", [{"idx": 0}, {}, {"agent": {"a": 1, "b": 2}}, {"name": 'a", "b": 1'}], ids=str)
@pytest.mark.parametrize("separators", [(", ", ": "), (",", ":")], ids=["spaced", "compact"])
def test_long_padded_lines_give_what_short_ones_do(diagnose, write, last, separators):
    lines = nemo_rl("penalty")
    for line in lines:
        for key, padding in {
            "generation_logprobs": 0.0,
            "prev_logprobs": 0.0,
            "token_loss_mask": 0,
            "token_ids": 0,
        }.items():
            line[key] = [line[key][0] + [padding] * 1000]
        line["generation_logprobs"][0][0] = math.nan
        del line["idx"]
    long = diagnose(write("".join(json.dumps(line | last, separators=separators) + "\n" for line in lines)))
    short = diagnose(write(nemo_rl("penalty")))
    assert long.findings == short.findings and long.metrics == pytest.approx(short.metrics)


@pytest.mark.parametrize("between", ["", "\0" * 99])
def test_a_long_line_that_is_joined_to_a_cut_one_lends_it_nothing(diagnose, write, between):
    lines = [json.dumps(line | {"unused": [0.123] * 2000}) + "\n" for line in plain("none")]
    result = diagnose(write("".join([lines[0][:3000], between, *lines[1:]])))
    assert (result.code, result.tokens) == (0, (11 if between else 10) * 128)


def test_the_ids_of_long_lines_are_read_when_they_are_needed(diagnose, write):
    lines = [line | {"content": ["word " * 2000], "last": 0} for line in nemo_rl("penalty")]
    assert diagnose(write(lines)).findings == diagnose(write(nemo_rl("penalty"))).findings
    lines[3]["token_ids"] = [[1, 2]]
    assert "dump.jsonl:4: token_ids is not a list with a number for each" in diagnose(write(lines)).errors


def test_values_that_are_not_finite_are_counted(diagnose, write):
    dump = plain("none")
    dump[0]["engine_logprobs"][:3] = math.nan, -math.inf, None
    dump[5]["trainer_logprobs"][:2] = math.nan, math.inf
    result = diagnose(write(dump))
    assert (result.causes, result.non_finite, result.tokens) == (["numerics"], 5, 12 * 128 - 5)
    assert result.metrics["token_mult_prob_error"] < 1.1 and "leave out: 5." in result.words


def test_a_metric_that_overflows_is_null(diagnose, write):
    dump = plain("none")
    dump[0]["engine_logprobs"][0] = -9999
    result = diagnose(write(dump))
    assert result.metrics["token_mult_prob_error"] is None and not result.errors


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (SECRET, "not one JSON object"),
        (f'{{"content": "{SECRET}",}}', "not one JSON object"),
        (f'["{SECRET}"]', "in a JSON object"),
        (f'{{"{SECRET}": [-1]}}', "needs the lists engine_logprobs and trainer_logprobs"),
        ('{"engine_logprobs": [-1]}', "needs the lists"),
        (
            f'{{"engine_logprobs": ["{SECRET}"], "trainer_logprobs": [-1]}}',
            "engine_logprobs holds something other than numbers",
        ),
        (
            '{"engine_logprobs": [-1, -2], "trainer_logprobs": [-1]}',
            "trainer_logprobs has 1 values, but engine_logprobs has 2",
        ),
        ('{"engine_logprobs": [-1], "trainer_logprobs": [-1], "mask": [1, 1]}', "mask has 2 values"),
        ('{"generation_logprobs": [[-1], [-2]], "prev_logprobs": [[-1], [-2]]}', "write one sample a line"),
        ('{"engine_logprobs": [-1, {}], "trainer_logprobs": [-1, -2]}', "other than numbers"),
        ('{"engine_logprobs": -1, "trainer_logprobs": -1}', "engine_logprobs is not a list"),
        ('{"generation_logprobs": [[-1]], "prev_logprobs": [[-1]], "input_lengths": ["1"]}', "is not a number"),
        ('{"engine_logprobs": [0.9], "trainer_logprobs": [0.8]}', "not probabilities"),
        ('{"x": ' + "[" * 100_000 + "}", "not one JSON object"),
    ],
    ids=lambda value: value[:40],
)
def test_bad_input_gets_the_file_the_line_and_the_cause(diagnose, write, line, cause):
    result = diagnose(write(f"{GOOD}{line}\n{GOOD}"))
    assert result.code == 2 and result.errors.startswith("rl-sampling: dump.jsonl:2: ")
    assert cause in result.errors
    assert result.data == {
        "dumps": [],
        "errors": [result.errors.removeprefix("rl-sampling: ").strip()],
        "passed_over": [],
    }
    assert SECRET not in result.errors


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no samples"),
        (TEXT.encode("utf-16"), "in UTF-8"),
        ("a,b", "JSON"),
        (TEXT.replace("\n", "\r"), "JSON"),
        (json.dumps(plain("none"), indent=1), "one sample a line"),
        (GOOD + GOOD[:-9] + "\n" + GOOD[:-9] + "\n", "nor are most others"),
        (gzip.compress(TEXT.encode())[:-8] + bytes(8), "gzip file is damaged"),
    ],
    ids=["empty", "utf-16", "csv", "cr", "document", "mostly-cut", "bad-gzip"],
)
def test_a_file_of_another_kind(diagnose, write, content, cause):
    result = diagnose(write(content))
    assert result.code == 2 and cause in result.errors


def test_a_line_past_the_limit_is_refused(diagnose, write, monkeypatch):
    monkeypatch.setattr(source, "LINE_LIMIT", 2**20)
    assert "dump.jsonl:2: the line is longer than the limit of 1 MiB" in diagnose(write(GOOD + " " * 2**21)).errors


def test_endless_nul_bytes_are_refused(diagnose, monkeypatch):
    monkeypatch.setattr(source, "LINE_LIMIT", 2**20)
    assert diagnose("/dev/zero").code == 2


def test_one_unreadable_file_does_not_stop_the_others(diagnose, write):
    result = diagnose("missing.jsonl", write(TEXT))
    assert (result.code, result.causes) == (2, ["numerics"]) and "missing.jsonl: No such file" in result.errors


def test_check_points_here(capsys, write):
    assert main(["check", write(TEXT, "train_data_step1.jsonl")]) == 2
    assert "rl-sampling diagnose" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares a dump")
@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "".join(json.dumps(line) + "\n" for line in nemo_rl("matched-cut")),
        TEXT + json.dumps({"engine_logprobs": [-0.1] * 40, "trainer_logprobs": [-9] * 40}) + "\n" + TEXT,
        TEXT[:-50],
        TEXT[:500] + "\n" + TEXT,
        GOOD + "[]\n" + GOOD,
        GOOD + GOOD + "[]\n",
    ],
    ids=["sound", "cut", "outlier", "last line cut short", "first line cut short", "bad even line", "bad odd line"],
)
def test_two_processes_give_the_answer_of_one(diagnose, write, monkeypatch, text):
    alone = diagnose(write(text))
    monkeypatch.setattr(tally, "WORTH_SHARING", 0)
    monkeypatch.setattr(cores, "available", lambda: 2)
    absorbed, absorb = [], tally.DumpTally.absorb
    monkeypatch.setattr(
        tally.DumpTally, "absorb", lambda own, other: (absorbed.append(other.lines), absorb(own, other))
    )
    shared = diagnose(write(text))
    assert (shared.code, shared.text, shared.errors) == (alone.code, alone.text, alone.errors)
    assert bool(absorbed and all(absorbed)) == (alone.code != 2)
