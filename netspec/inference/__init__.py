"""From observed values to verdicts: the statistical tests, the kinds of expectation, and the rule for a study."""
