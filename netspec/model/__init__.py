"""A stage or a test as equations and arrays. It is all that a program is compiled from, and knows nothing of specs."""
