"""Jobs that run in the peers' own environment, which cannot import Tapereader."""
