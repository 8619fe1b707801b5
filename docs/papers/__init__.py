"""papers.md: two papers' claims beside the results of `tapereader init --study papers`."""
