"""The explorer's committed answers are the checker's."""

import pytest

import explorer_data


@pytest.mark.parametrize("framework", explorer_data.MENUS)
def test_the_answers_are_fresh_and_small(framework):
    committed = (explorer_data.FOLDER / f"{framework}.js").read_text(encoding="utf-8")
    is_fresh = committed == explorer_data.script(framework)  # pytest would take minutes to show the difference
    assert is_fresh, "run `nox -s docs -- --update`"
    assert len(committed.encode()) < 190_000  # with the page's own script, 200 KB
