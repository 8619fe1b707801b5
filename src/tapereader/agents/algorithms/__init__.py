"""One file for each algorithm. `ALGORITHMS` in params/agents.py names them."""
