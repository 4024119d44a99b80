"""Toy's config is flat, and `toy_steps` gives it away."""

NAME = "toy"
STEPS = "toy_steps"
DEFAULTS = {"temperature": 1.0, "top_p": 1.0}
