"""What a run left behind in; causes out. Only this package imports NumPy."""
