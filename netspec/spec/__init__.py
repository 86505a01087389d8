"""The spec format: YAML with positions, its resolution, and the pydantic models that describe a model."""
