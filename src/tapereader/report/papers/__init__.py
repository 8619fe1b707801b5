"""The page that sets two papers' claims beside the results of studies/papers.yaml."""
