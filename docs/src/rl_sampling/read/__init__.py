"""YAML, Hydra, shell and Python in; values, with their origins, out. Nothing here knows a framework or a verdict."""
