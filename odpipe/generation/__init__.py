"""From a planner's zones to flows: reading, generating and exporting."""
