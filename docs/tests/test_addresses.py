"""A finding's link is a full address once the repository is known."""

import json
import sys

import pytest

from rl_sampling import addresses

DOC = "design-docs/trl.html#grpo-paths"


@pytest.fixture
def installed_from(tmp_path, monkeypatch):
    def install(url):
        folder = tmp_path / "rl_sampling-0.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text("Name: rl-sampling\n")
        (folder / "direct_url.json").write_text(json.dumps({"url": url}))
        monkeypatch.setattr("sys.path", [str(tmp_path), *(path for path in sys.path if "-packages" not in path)])

    return install


@pytest.mark.parametrize(
    ("setting", "site"),
    [("Owner/name", "https://owner.github.io/name/"), ("owner/Owner.github.io", "https://owner.github.io/")],
)
def test_the_setting_comes_first(installed_from, monkeypatch, setting, site):
    installed_from("https://github.com/other/fork")
    monkeypatch.setenv(addresses.SETTING, setting)
    assert addresses.link(DOC) == site + DOC


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://github.com/owner/rl.sampling", "https://owner.github.io/rl.sampling/"),
        ("ssh://git@github.com/owner/name.git", "https://owner.github.io/name/"),
        ("https://github.com/owner/name/archive/main.zip", "https://owner.github.io/name/"),
        ("file:///home/me/clone", ""),
    ],
)
def test_else_the_address_that_pip_installed_from(installed_from, url, site):
    installed_from(url)
    assert addresses.link(DOC) == site + DOC
