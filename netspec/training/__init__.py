"""Taking one network through a spec: its stages, and the tests along the way."""
