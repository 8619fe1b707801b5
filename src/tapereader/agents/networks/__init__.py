"""One file for each network. `NETWORKS` in params/agents.py names them."""
