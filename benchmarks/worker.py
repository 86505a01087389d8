"""The process that `processes.apart` starts. It replaces the call in a file with the call's result."""

import pickle
import sys
from pathlib import Path

if __name__ == "__main__":
    call = Path(sys.argv[1])
    function, arguments = pickle.loads(call.read_bytes())
    call.write_bytes(pickle.dumps(function(*arguments)))
