"""A file or a command line in; values, with their origins, out. Nothing here knows a verdict."""
