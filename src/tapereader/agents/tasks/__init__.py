"""A market as the compiled loop sees it, and how checkpoints are scored on it."""
