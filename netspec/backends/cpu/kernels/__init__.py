"""The generators of machine code. Each returns the address of a kernel, which knows no size and no buffer."""
