"""A worker on this machine. Jobs come on its standard input, and what they yield goes back on its standard output.

It ends the moment that its input does, which is when the run ends, however that happens. So that this holds from the
start, the rest of netspec is imported only once the input is being watched.
"""

import os
import pickle
import queue
import sys
import threading
import traceback
from typing import Any


def main() -> None:
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    messages = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not land among the messages

    def listen() -> None:
        try:
            while True:
                size = int.from_bytes(sys.stdin.buffer.read(8))
                if not size or len(job := sys.stdin.buffer.read(size)) < size:
                    break
                jobs.put(job)
        finally:
            os._exit(0)

    def post(*message: object) -> None:
        try:
            pickle.dump(message, messages, pickle.HIGHEST_PROTOCOL)
            messages.flush()
        except OSError:  # the run has gone
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    from netspec.study.worker import PostingFolder, do_job, posting_progress

    folder = PostingFolder(sys.argv[1], post)
    while True:
        job = pickle.loads(jobs.get())
        try:
            do_job(folder, job, posting_progress(post))
            post("done")
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            post("failed", error)


if __name__ == "__main__":
    main()
