"""What a fingerprint sees, and what it overlooks."""

import pytest

from conformance import fingerprint
from rl_sampling.frameworks.trees import syntax
from rl_sampling.frameworks.trees.rules import Rule

CODE = '''
class Config:
    top_k: int = field(default=50, metadata={"help": "The top_k."})
    steps: int = 1

class Trainer:
    def generate(self, prompts):
        """Sample with top_k."""
        count = len(prompts)
        if self.use_vllm:
            send(top_k=self.top_k)
        else:
            count += 1
        if self.top_k is None:
            pass
        logger.info(self.top_k)

    def score(self, logits):
        return logits / 2
'''
SETTINGS = "rollout:\n  top_k: -1\n  n: 1\nreward:\n  n: 1\n"
RULES = {
    "*.py": {"match": "top_k", "ignore": r"logger\.", "symbols": ["Trainer.score"]},
    "*.yaml": {"match": "top_k"},
    "absent.py": {"match": "top_k"},
}


@pytest.fixture
def changes(tmp_path):
    def relevant(old, new):
        (tmp_path / "trainer.py").write_text(CODE.replace(old, new))
        (tmp_path / "config.yaml").write_text(SETTINGS.replace(old, new))
        return syntax.digest(fingerprint.relevant(tmp_path, {glob: Rule(**rule) for glob, rule in RULES.items()}))

    def changes(old, new):
        assert old in CODE + SETTINGS
        return relevant(old, old) != relevant(old, new)

    return changes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("default=50", "default=0"),
        ("top_k=self.top_k", "top_k=-1"),
        ("if self.use_vllm", "if not self.use_vllm"),
        (
            "send(top_k=self.top_k)\n        else:\n            count += 1",
            "pass\n        else:\n            send(top_k=self.top_k)",
        ),
        ("pass", "return"),
        ("def generate", "def unused"),
        ("logits / 2", "logits"),
        ("top_k: -1", "top_k: 0"),
        ("rollout:", "other:"),
    ],
)
def test_a_change_that_matters_is_seen(changes, old, new):
    assert changes(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The top_k.", "Another help."),
        ("Sample with top_k.", "Another top_k docstring."),
        ("send(top_k=self.top_k)", "send(  # top_k\n top_k = self.top_k,\n)"),
        ("steps: int = 1", "steps: int = 2"),
        ("self, prompts", "self, prompts, images"),
        ("count += 1", "count += 2"),
        ("logger.info", "logger.debug"),
        ("  n: 1", "  # top_k\n  n: 2"),
    ],
)
def test_any_other_change_is_not(changes, old, new):
    assert not changes(old, new)
