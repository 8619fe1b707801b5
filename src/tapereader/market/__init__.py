"""The ledger, and the Gymnasium environments on top of it."""
