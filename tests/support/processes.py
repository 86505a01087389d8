"""Running netspec in processes of its own."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

OFTEN = "import sys, netspec.training.course as c; c.CHECKPOINT_SECONDS = 0.02; c._CHECKPOINT_SHARE = 1"
ROOT = str(Path(__file__).parents[2])


def _heed_ctrl_c():
    """A shell starts background jobs with it ignored, and children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def process(*arguments, **environment):
    """Start Python in a process group of its own, and end the whole group afterwards."""
    settings = os.environ | {"PYTHONPATH": ROOT} | environment
    prepare = _heed_ctrl_c if os.name == "posix" else None
    with subprocess.Popen([sys.executable, *arguments], env=settings, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          text=True, start_new_session=True, preexec_fn=prepare) as child:  # fmt: skip
        try:
            yield child
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)


def netspec_process(*arguments, **environment):
    return process("-c", f"{OFTEN}; from netspec.cli import main; sys.exit(main())", *arguments, **environment)
