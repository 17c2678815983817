"""From a planner's zones, and what is known of their flows, to an OD matrix or a scenario."""
