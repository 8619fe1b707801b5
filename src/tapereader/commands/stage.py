def stage(name: str, item: str = "") -> None:
    """Run one stage of dvc.yaml."""
