"""Keeping a study fresh. DVC knows what is up to date; Prefect decides when to ask it."""

import os

# Prefect reads these as it is imported, and so do the processes that it starts.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
