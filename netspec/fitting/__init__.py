"""People's data, regressed on a model's measures: from the two tables to estimates and verdicts."""
