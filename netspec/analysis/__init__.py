"""Measures of what a network does, and the statistics and claims made of them."""
