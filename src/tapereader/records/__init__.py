"""What cannot be computed again: downloads, the forward log, tuning trials and the user's prices.

None is a DVC output, git ignores them, and a spare copy lies outside every revision.
"""
