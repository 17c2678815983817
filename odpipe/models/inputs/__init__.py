"""What the models read about zones and pairs."""
