"""Help with writing a spec: templates, the schema, a description of what one says, and conversion from Mesh."""
