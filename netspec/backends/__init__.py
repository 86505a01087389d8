"""What runs a program. A backend knows operations and formulas, never layers or models."""
