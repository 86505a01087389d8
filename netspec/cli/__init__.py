"""The `netspec` command. It exits with 0 on success, 2 for a fault in the user's input, and 1 otherwise."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from netspec.errors import InputError, NetspecError
from netspec.files import remove_partial_files

_STOPPED = "Stopped. The same command continues from here."


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), file=sys.stderr)


def _stop(*_: object) -> None:
    """End at once, which loses nothing, as every write is atomic and workers end with the run.

    An exception would not do. Raised within an import or a compiler's callback, it is printed or becomes another.
    """
    remove_partial_files()
    os.write(2, f"\n{_STOPPED}\n".encode())
    os._exit(1)


def main(arguments: Sequence[str] | None = None) -> int:
    """Given no arguments, this is the process's own command, and takes charge of Ctrl-C."""
    if arguments is None and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    from netspec.cli.arguments import parser  # and with it most of netspec, which takes a while

    atexit.register(gc.freeze)  # or Python spends its last tenths of a second collecting what is about to go anyway
    gc.set_threshold(50_000)  # importing and drawing make many objects and little garbage
    log = logging.getLogger("netspec")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label that the terminal cannot show must not end a run
    options = parser().parse_args(arguments)
    try:
        status = options.command(options) or 0
        sys.stdout.flush()
        return status
    except NetspecError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print(_STOPPED, file=sys.stderr)
    except (OSError, MemoryError) as error:
        problem = f"out of memory ({error})" if isinstance(error, MemoryError) else error
        print(f"netspec: {problem}. What was finished is kept, and the same command continues.", file=sys.stderr)
    return 1
