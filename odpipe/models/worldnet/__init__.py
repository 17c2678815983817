"""worldnet, the model of the shipped weights: one network for any zones, in any country."""
