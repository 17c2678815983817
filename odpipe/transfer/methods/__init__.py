"""CE-OFP and its baselines."""
