"""The tuned CPU path.

One Numba routine, the runner, grows each batch's forest and walks a table of kernels, so a whole run of updates
never returns to Python. The kernels are generated from the program's operations with llvmlite, Numba's code
generator, as explicit vector code: that takes milliseconds each, and does not depend on the auto-vectoriser.
"""
