"""Record what upstream's real code does, so that the adapters can be held to it."""
