"""netspec timed beside its peers. Run `python -m benchmarks` from the top of a checkout."""
