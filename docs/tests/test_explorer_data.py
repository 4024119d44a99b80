"""The explorer's committed answers are the checker's."""

import pytest

import explorer_data


@pytest.mark.parametrize("framework", explorer_data.MENUS)
def test_the_answers_are_fresh_and_small(framework):
    assert explorer_data.is_fresh(framework), "run `nox -s docs -- --update`"
    assert explorer_data.file(framework).stat().st_size < 190_000  # with the page's own script, 200 KB
