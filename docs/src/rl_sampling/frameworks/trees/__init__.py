"""Tell a source tree by its code: which release it behaves as, and what it changed. Its files are only read."""
