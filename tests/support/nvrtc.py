"""Compile CUDA C with NVRTC, which needs no GPU: python -m tests.support.nvrtc PACKAGE ARCHITECTURE FILE...

Each file's PTX is written beside it. This runs as a process of its own, since a compiler can hang.
"""

import ctypes
import sys
from importlib import metadata
from pathlib import Path


def _library(package):
    paths = [file.locate() for file in metadata.files(package) if ".so." in file.name and ".alt." not in file.name]
    builtins, nvrtc = sorted(paths, key=lambda path: "builtins" not in path.name)
    ctypes.CDLL(str(builtins), ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(str(nvrtc))


def _text(nvrtc, program, what):
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, text)
    return text.value.decode()


def main(package, architecture, *files):
    nvrtc, options = _library(package), [f"-arch={architecture}".encode(), b"-std=c++17", b"-ftz=true"]
    for path in map(Path, files):
        program = ctypes.c_void_p()
        nvrtc.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), path.name.encode(), 0, None, None)
        if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
            sys.exit(_text(nvrtc, program, "ProgramLog"))
        path.with_suffix(".ptx").write_text(_text(nvrtc, program, "PTX"))


if __name__ == "__main__":
    main(*sys.argv[1:])
