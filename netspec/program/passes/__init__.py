"""Optimisations, one to a file. Each states when it applies, and is tested against the program without it."""
