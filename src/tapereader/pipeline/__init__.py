"""What runs the scripts in `stages/`: their places, fingerprints and guard, and `dvc.yaml`."""
