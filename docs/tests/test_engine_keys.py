"""The keys, arguments and versions that an engine's adapter takes, refuses or declines."""

import pytest

from conformance import recording, replay
from rl_sampling import Rejected, Unsupported, engines
from rl_sampling.evidence import SYSTEMS, sources
from rl_sampling.frameworks.run import Run
from rl_sampling.model.distribution import RAW
from rl_sampling.model.releases import Release

FEATURES = [
    (engine, name, sources()[feature.source])
    for engine, module in engines.ENGINES.items()
    for name, feature in module.Release.features().items()
]


def run(**fields):
    return Run(framework="framework", path="path", release=Release(""), facts=None, **fields)


@pytest.mark.parametrize(
    ("engine", "params"),
    [
        ("vllm", {"logits_processors": ["mine"]}),
        ("vllm", {"thinking_token_budget": 0}),
        ("vllm", {"invented": None}),
        ("sglang", {"custom_params": {"a": 1}}),
        ("trtllm", {"min_tokens": 3}),
        ("transformers", {"num_beams": 4}),
        ("transformers", {"typical_p": 0.9}),
    ],
)
def test_a_key_that_is_not_known_to_be_harmless_is_declined(engine, params):
    with pytest.raises(Unsupported) as caught:
        engines.applied(engine, params)
    assert (caught.value.key, caught.value.behaviour) == (*params, "other-keys")


def test_vllm_refuses_the_length_key_of_transformers():
    with pytest.raises(Rejected, match="max_new_tokens"):
        engines.applied("vllm", {"max_new_tokens": 8})


def test_an_unmodelled_key_passes_where_it_does_nothing():
    assert engines.applied("transformers", {"top_k": 0, "num_beams": 1, "typical_p": 1.0, "top_h": None}) == RAW


def test_an_unmodelled_key_from_the_checkpoint_is_declined():
    with pytest.raises(Unsupported, match="num_beams"):
        engines.applied("transformers", engines.served("transformers", {}, {"num_beams": 4, "chat_format": "chatml"}))


def test_a_server_takes_fields_that_the_engine_does_not():
    body = {"chat_template_kwargs.enable_thinking": False, "logit_bias.7": -2.0, "logit_bias.9": 1.0}
    assert engines.applied("vllm", engines.served("vllm", body)).parameters == {"logit_bias": '{"7": -2.0, "9": 1.0}'}


@pytest.mark.parametrize(
    ("engine", "arguments"),
    [
        ("vllm", {"compilation_config.mode": 0, "max-num-seqs": 8, "logits_processors": None}),
        ("vllm", {"speculative_config": {"method": "eagle3"}}),
        (
            "sglang",
            {"attention_backend": "fa3", "speculative_algorithm": "EAGLE", "speculative_accept_threshold_acc": 1},
        ),
        ("trtllm", {"kv_cache_config": {"dtype": "fp8"}}),
    ],
)
def test_harmless_arguments(engine, arguments):
    assert engines.require_harmless(engine, arguments, engines.applied(engine, {"temperature": 0.8})) is None


@pytest.mark.parametrize(
    ("engine", "arguments", "key"),
    [
        *(
            ("vllm", {name: "x"}, f"section.{name}")
            for name in ("logits_processors", "logprobs_mode", "override_generation_config", "worker_cls", "invented")
        ),
        ("vllm", {"speculative_config.rejection_sample_method": "synthetic"}, "section.speculative_config"),
        *(
            ("sglang", {name: 0.5}, f"section.{name}")
            for name in ("preferred_sampling_params", "speculative_accept_threshold_acc", "rl_on_policy_target")
        ),
        ("sglang", {"speculative_algorithm": "DFLASH"}, "extra.repetition_penalty"),
        ("trtllm", {"speculative_config": {"decoding_type": "MTP"}}, "section.speculative_config"),
    ],
)
def test_other_arguments_are_declined_at_their_key(engine, arguments, key):
    applied = engines.applied(engine, {"repetition_penalty": 1.1})
    with pytest.raises(Unsupported) as caught:
        run(keys={"repetition_penalty": "extra.repetition_penalty"}).require_harmless(
            engine, "section", arguments, applied
        )
    assert caught.value.key == key


def test_serving_records_what_is_inherited_and_what_is_dropped():
    one = run(
        checkpoint={"top_k": 20, "min_p": 0.1, "suppress_tokens": [3]}, engine_versions={"transformers": "4.57.1"}
    )
    body = {"temperature": 1.0, "top_p": 0.9, "top_k": 0, "repetition_penalty": 1.1, "presence_penalty": 1.5}
    applied = one.sample("transformers", one.serve("transformers", body, "inherits"))
    assert str(applied) == "repetition_penalty 1.1, suppress_tokens, top_p 0.9, min_p 0.1"
    assert one.inherits == ("temperature", "min_p", "suppress_tokens")
    assert [cause.parameter for cause in one.causes if cause.behaviour == "other-keys"] == ["presence_penalty"]


def test_a_servers_own_defaults_come_before_the_checkpoints():
    one = run(checkpoint={"top_k": 20, "min_p": 0.1})
    assert one.serve("vllm", {}, "inherits", {"top_k": 5}).items() >= {"top_k": 5, "min_p": 0.1}.items()
    assert "top_k" not in one.inherits
    assert one.serve("vllm", {}, defaults={"top_k": 5}).items() >= {"top_k": 5, "min_p": 0.0}.items()


def test_sglang_takes_one_grammar():
    with pytest.raises(Rejected, match="Only one of regex"):
        engines.applied("sglang", {"regex": "a", "ebnf": "root ::= a"})


@pytest.mark.parametrize(
    ("version", "like"),
    [
        ("", "0.24.0"),
        ("v0.9", "0.9.0"),
        ("0.8.5.post1", "0.8.4"),
        ("0.10.1.1", "0.10.0"),
        ("0.11.1rc2.dev5+g1234", "0.11.0"),
        ("0.28.0rc1", "0.26.0"),
        ("0.28.0+cu129", "0.28.0"),
        ("0.41.3", "0.35.0"),
    ],
)
def test_any_version_is_placed_in_the_table(version, like):
    assert engines.vllm.Release.at(version).like == like


@pytest.mark.parametrize("engine", ["vllm@0.2.7", "vllm@main", "megatron@0.20.1", "trtllm@1.3.0rc24"])
def test_a_version_outside_the_table_is_declined(engine):
    with pytest.raises(Unsupported, match="no adapter for"):
        engines.applied(engine, {})


@pytest.mark.parametrize("engine", engines.ENGINES)
def test_the_default_version_is_the_one_that_the_site_names(engine):
    assert engines.ENGINES[engine].Release.at().version == SYSTEMS[engine].versions[0]


@pytest.mark.parametrize(
    ("engine", "name", "version"),
    [(engine, name, source.at) for engine, name, source in FEATURES if source.evidence == "run"],
)
def test_a_feature_that_is_called_run_decides_a_recorded_row(monkeypatch, engine, name, version):
    release = engines.ENGINES[engine].Release.at(version)
    monkeypatch.setitem(vars(release), name, not getattr(release, name))
    assert any(replay.disagreements(engine, [row]) for row in recording.rows(engine, version))
