"""The narrow waist: a stage or a test as lists of a few array operations, which any backend can run."""
