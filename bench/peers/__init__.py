"""The same jobs in other tools. Each module prints one JSON object with at least `total_s`."""
