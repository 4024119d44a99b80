"""Logged logprobs in; causes out. Only this package imports NumPy."""
