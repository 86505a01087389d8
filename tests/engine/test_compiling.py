"""The kernel cache, and kernels for other processors."""

from pathlib import Path

import pytest

from tests.support.processes import ROOT, netspec_process, process
from tests.support.running import contents, write


def test_two_first_runs_at_once_both_work_and_say_that_they_compile(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (netspec_process("run", "xor", "--no-report", "--out", name, **cache) for name in "ab")
    with first as one, second as other:
        errors = one.communicate()[1] + other.communicate()[1]
    assert (one.returncode, other.returncode) == (0, 0)
    assert "Compiling" in errors
    assert contents("a") == contents("b")
    cached = contents("cache")
    edits = [
        "--set",
        "layers.hidden.size=70",
        "--set",
        "stages.learn.optimizer.rate=0.1",
        "--set",
        "stages.learn.zero_error_radius=0.1",
    ]
    with netspec_process("run", "xor", "--no-report", *edits, **cache) as edited:
        assert edited.communicate()[1] == ""
    assert contents("cache") == cached


def test_a_run_needs_no_cache_that_it_can_write_to(tmp_path):
    """A file in the way stops even root. Numba is told to look nowhere else, as if the install were read-only."""
    write("", "blocked")
    nowhere = {
        "NUMBA_CACHE_DIR": str(tmp_path / "blocked/cache"),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    with netspec_process("run", "xor", "--no-report", **nowhere) as child:
        assert "Compiling" in child.communicate()[1]
    assert child.returncode == 0


@pytest.mark.parametrize("features", ["+avx,+avx2,+fma", "+sse2"])
def test_the_kernels_for_narrower_vectors_pass_the_conformance_suite(tmp_path, features):
    flags = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    if "avx2" not in flags:
        pytest.skip("needs an x86 processor with AVX2")
    if "avx2" in features and "avx512f" not in flags:
        pytest.skip("these are this processor's own vectors, which the other tests use")
    older = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    tests = [f"{ROOT}/tests/engine", "-m", "conformance and not gpu", "-k", "not emulated"]
    with process("-m", "pytest", "-n0", "-p", "no:cacheprovider", *tests, **older) as child:
        output = child.communicate()[0]
    assert child.returncode == 0, output


def test_a_damaged_cache_is_compiled_again(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def zeroed(content):
        return content[: len(content) // 3] + bytes(len(content) // 3) + content[2 * (len(content) // 3) :]

    for number, (pattern, damage) in enumerate([("none", None), ("*.nbi", lambda _: b""), ("*.nbc", zeroed)]):
        for path in Path("cache").rglob(pattern):
            path.write_bytes(damage(path.read_bytes()))
        with netspec_process("run", "xor", "--no-report", "--out", f"out{number}", **cache) as child:
            assert "Compiling" in child.communicate()[1]
        assert contents(f"out{number}") == contents("out0")
