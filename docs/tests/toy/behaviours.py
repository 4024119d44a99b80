"""Toy's behaviours."""

from rl_sampling.model.behaviour import Page

BEHAVIOURS = (Page("design-docs/toy").section("toy-unscored-filter", "The trainer ignores top-p"),)
