"""Studies: variants x varied settings x seeds, run side by side into one folder."""
