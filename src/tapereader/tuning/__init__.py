"""A search for an agent's settings that never sees the test period."""
