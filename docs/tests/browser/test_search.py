"""Search leads from a pasted error to its entry, and from a word to its section."""

from urllib.parse import quote

import pytest

import troubleshooting

MAIN = "design-docs/sampling-params.html"
HELP = "guides/troubleshooting.html"
#: How Python, Ray and torchrun print an exception.
LOGS = [
    "{type}: {message}",
    "\x1b[36m(VllmGenerationWorker pid=48213, ip=10.0.3.7)\x1b[0m {type}: {message} [repeated 7x across cluster]",
    '[rank3]:   File "/opt/train.py", line 88, in main [rank3]:     trainer.train() [rank3]: {type}: {message}',
]


def results(page, query):
    page.goto(f"{page.url.partition('?')[0]}?q={quote(query)}")
    page.get_by_text("Search finished").wait_for()
    return page.eval_on_selector_all("ul.search > li > a", "links => links.map(link => link.getAttribute('href'))")


@pytest.fixture
def search(visit, html):
    page = visit((html / "search.html").as_uri())
    return lambda query: results(page, query)


def test_every_recorded_refusal_and_quoted_text_finds_its_entry_first(search):
    quoted = [{"type": "ValueError", "message": text} for text in troubleshooting.quoted()]
    # Of the texts that differ only in a number or a key and share an entry, one is enough.
    cases = {
        (troubleshooting.shape(error["message"]), *sorted(entries)): (error, entries)
        for error in [*quoted, *troubleshooting.recorded_errors()]
        if (entries := troubleshooting.entries_for(error["message"]))
    }
    assert len(cases) > len(quoted)
    missed = []
    for number, (error, entries) in enumerate(cases.values()):
        query = LOGS[number % len(LOGS)].format(**error)
        if (first := search(query)[:1]) not in [[f"{HELP}#{entry}"] for entry in entries]:
            missed.append((query, first))
    assert missed == []


@pytest.mark.parametrize(
    ("query", "entry"),
    [
        ("ValueError: Token id 200019 is out of vocabulary", "out-of-vocabulary-token"),
        (
            "IndexError: index -71744 is out of bounds for dimension 1 with size 128256",
            "top-k-above-the-vocabulary-size",
        ),
        ("[WARNING] 17/90112 valid tokens have -inf in prev_logprobs (policy top-k/top-p", "the-inf-logprob-warning"),
        ("require top_k >= 0", "on-trt-llm-or-transformers"),
        (
            "hydra.errors.ConfigCompositionException: Could not override 'a.b'. To append",
            "a-key-or-its-override-is-refused",
        ),
        ("TypeError: GRPOConfig.__init__() got an unexpected keyword argument 'min_p'", "a-key-that-the-config-lacks"),
        (
            "TypeError: RolloutConfig.__init__() got an unexpected keyword argument 'do_sample'",
            "verl-has-no-such-field",
        ),
    ],
)
def test_other_numbers_and_pieces_of_an_error(search, query, entry):
    assert search(query)[0] == f"{HELP}#{entry}"


@pytest.mark.parametrize(
    ("query", "claim"),
    [
        ("RuntimeError: selected index k out of range", "quotes this error"),
        ("require top_k >= 0", "an error that has these words"),
        ("TypeError: 'NoneType' object is not subscriptable", "a similar error"),
        ("IndexError: index 5 is out of bounds for dimension 0 with size 3", "a similar error"),
        ("loss is 0", "The best matches"),
        ("reward is not a number", "The best matches"),
    ],
)
def test_search_claims_no_more_than_it_found(visit, query, claim):
    assert claim in visit(f"search.html?q={quote(query)}").inner_text("#search-status")


@pytest.mark.parametrize("query", ["off-policy", "off policy", "Off-Policy"])
def test_a_compound_is_not_its_parts(search, query):
    assert search(query)[0] == "reference/glossary.html#off-policy"


def test_a_result_opens_at_its_entry(visit):
    page = visit("search.html?q=ValueError: Token id 7 is out of vocabulary")
    page.locator("ul.search a").first.click()
    page.wait_for_url("**/troubleshooting.html#*")
    page.wait_for_function("Math.abs(document.querySelector('section:target').getBoundingClientRect().top) < 100")
    assert "is out of vocabulary" in page.inner_text("section:target")


def test_words_find_their_sections(search):
    answers = {
        "off": f"{MAIN}#turning-top-k-off",
        "how do I disable top-k": f"{MAIN}#turning-top-k-off",
        "val_temperature": f"{MAIN}#validation-sampling",
        "generation_kwargs temperature": "design-docs/trl.html#generation-kwargs",
        "verl repetition_penalty": "design-docs/verl.html",
        "identical completions": f"{HELP}#completions-in-a-group-are-identical",
        "TensorRT": "reference/glossary.html#engine",
        "mode": "design-docs/importance-sampling.html#which-mode",
        "presence_penalty": "design-docs/engines.html#presence-penalty",
        "loss is 0": f"{HELP}#the-gradient-vanishes",
        "upgrade TRL": "design-docs/releases.html#upgrading-trl",
        "zero gradient": f"{HELP}#the-gradient-vanishes",
        "presence penalty": "design-docs/engines.html#presence-penalty",
        "grad_norm": f"{HELP}#the-gradient-vanishes",
        "frac_reward_zero_std": f"{HELP}#the-gradient-vanishes",
        "sampling/sampling_logp_difference/mean": "guides/diagnose-a-run.html#metrics",
        "train/js_divergence_error": "guides/diagnose-a-run.html#metrics",
        "training/rollout_probs_diff_mean": f"{HELP}#the-importance-ratio-is-not-1-at-step-0",
        "negative KL": "guides/diagnose-a-run.html#negative-kl",
        "training inference mismatch": f"{HELP}#the-importance-ratio-is-not-1-at-step-0",
        "stop_strings": "design-docs/engines.html#other-keys",
        "GSPO": "design-docs/importance-sampling.html#which-mode",
        "MoE": "guides/diagnose-a-run.html#numerics",
        "RLOO": "design-docs/trl.html#rloo",
        "is ms-swift off-policy by default": "design-docs/other-frameworks.html#other-frameworks",
        "Unsloth defaults": "design-docs/other-frameworks.html#other-frameworks",
        "anneal temperature": "design-docs/other-frameworks.html#recipes",
        "OOM with top_p": "design-docs/generation.html#what-does-the-trainer-s-filter-cost",
        "verl OOV mask": "design-docs/verl.html#out-of-vocabulary",
        "NeMo-RL 0.8.0": "design-docs/generation.html#newer-releases",
        "logprobs before or after truncation": "design-docs/engines.html#engine-logprobs",
        "upgrade TRL 0.23 to 1.9": "design-docs/releases.html#upgrading-trl",
    }
    missed = [query for query, answer in answers.items() if not any(f.startswith(answer) for f in search(query)[:3])]
    assert missed == []


@pytest.mark.parametrize("query", ["", "qqqzzz", "<img src=x onerror=alert(1)>", "(((", "constructor __proto__"])
def test_an_empty_or_odd_query_gives_a_useful_page(visit, query):
    page = visit(f"search.html?q={quote(query)}")
    assert page.input_value("#search-form input") == query
    assert page.locator("#search-help").is_visible() != bool(page.locator("ul.search li").count())
    assert page.locator("article img").count() == 0
