"""Read a Python file with `ast`. It is never run or imported."""
