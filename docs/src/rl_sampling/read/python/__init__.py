"""Follow a Python file with `ast`, as far as its text shows. It is never run or imported.

Each value is known, or is an `Opaque` that says why it is not. Whatever is handed to code that is not read stops being
known, so a value that reaches a trainer as known has had every write accounted for.

The interpreter is built in layers, each a subclass of the one before: `memory`, `objects`, `expressions`, `blocks`,
`imports` and `interpreter`. The other modules say what the code outside the repository does.
"""
