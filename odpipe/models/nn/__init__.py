"""The parts that the neural models share."""
