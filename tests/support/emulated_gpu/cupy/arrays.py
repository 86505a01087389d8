"""Device arrays. As in CuPy, NumPy's functions work on them, and NumPy's arrays cannot be mixed with them."""

import weakref
from types import SimpleNamespace

import numpy as np

MEMORY = 1 << 31
used = 0
functions_used = set()  # by module and name, for a test to look up in the real CuPy
_ALIGNMENT, _POISON = 512, 0xFF  # NaN as a number, and -1 as an index


class OutOfMemoryError(MemoryError):
    pass


def _count(size):
    global used
    used += size


def allocated(values):
    """Return a copy on the device, with poison on both sides for a kernel that reads too far."""
    if used + values.nbytes > MEMORY:
        raise OutOfMemoryError(f"Out of memory allocating {values.nbytes:,} bytes.")
    block = np.full(values.nbytes + 3 * _ALIGNMENT, _POISON, np.uint8)
    start = _ALIGNMENT + -block.ctypes.data % _ALIGNMENT
    held = np.ndarray(values.shape, values.dtype, block, start)
    held[...] = values
    _count(values.nbytes)
    weakref.finalize(block, _count, -values.nbytes)
    return ndarray(held)


def _inward(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array cannot be used with a CuPy array")
    if isinstance(value, list | tuple):
        return type(value)(map(_inward, value))
    return value.held if isinstance(value, ndarray) else value


def _outward(value):
    if isinstance(value, tuple):
        return tuple(map(_outward, value))
    return ndarray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _call(function, arguments, keywords):
    return _outward(function(*_inward(arguments), **{key: _inward(value) for key, value in keywords.items()}))


class ndarray(np.lib.mixins.NDArrayOperatorsMixin):
    _PLAIN = ("shape", "dtype", "strides", "itemsize")
    _METHODS = ("all", "any", "astype", "copy", "max", "mean", "reshape", "sum")

    def __init__(self, held):
        self.held = held

    @property
    def data(self):
        return SimpleNamespace(ptr=self.held.ctypes.data)

    @property
    def T(self):
        return ndarray(self.held.T)

    def __getattr__(self, name):
        if name in self._METHODS:
            return lambda *arguments, **keywords: _call(getattr(self.held, name), arguments, keywords)
        if name in self._PLAIN:
            return getattr(self.held, name)
        raise AttributeError(name)

    def __array__(self, *_, **__):
        raise TypeError("a CuPy array is not converted to a NumPy array unasked")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        assert method == "__call__"
        functions_used.add(("numpy", ufunc.__name__))
        return _call(ufunc, arguments, keywords)

    def __array_function__(self, function, _, arguments, keywords):
        functions_used.add((function.__module__, function.__name__))
        return _call(function, arguments, keywords)

    def __len__(self):
        return len(self.held)

    def __bool__(self):
        return bool(self.held)

    def __getitem__(self, key):
        return _outward(self.held[_inward(key)])

    def __setitem__(self, key, value):
        self.held[_inward(key)] = _inward(value)
