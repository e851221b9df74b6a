"""Times Quarry beside the fastest other tools; see bench/run."""
