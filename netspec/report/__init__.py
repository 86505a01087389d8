"""Results as people read them: on the terminal, and in report.html with its figures."""
