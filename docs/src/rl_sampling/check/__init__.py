"""`rl-sampling check`: read a config, compare its four stages, and report."""
