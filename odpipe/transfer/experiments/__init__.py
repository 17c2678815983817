"""The experiments of the CE-OFP paper, and their tables."""
