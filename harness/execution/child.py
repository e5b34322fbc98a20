"""The process in which the user's code runs: it answers its parent's requests until hung up on."""

import ctypes
import faulthandler
import gc
import mmap
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from types import ModuleType
from typing import IO, Any

from harness.execution.block import BlockRunner
from harness.execution.faults import fault_of

POSITION_BYTES = 24  # the notes file holds the position, then the frames of a crash or a hang
_PR_SET_PDEATHSIG = 1


def main(notes_path: str) -> None:
    requests, replies = _take_pipes()
    notes = open(notes_path, "r+b", buffering=0)  # noqa: SIM115
    position = memoryview(mmap.mmap(notes.fileno(), POSITION_BYTES)).cast("q")
    notes.seek(POSITION_BYTES)
    faulthandler.enable(notes, all_threads=False)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # else it would be some replicate's exception
    if sys.platform != "win32":
        faulthandler.register(signal.SIGTERM, notes, all_threads=False, chain=True)
    if sys.platform == "linux":  # a hang that holds the GIL would outlive the listener below
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    inbox: SimpleQueue[tuple[str, tuple[Any, ...]]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    runner = None
    while True:
        name, arguments = inbox.get()
        try:
            if name == "load":
                runner, reply = _load(position, *arguments), None
            else:
                reply = getattr(runner, name)(*arguments)
        except BaseException as error:
            reply = fault_of(error)
        with suppress(ValueError):  # the user's code may have closed it
            sys.stdout.flush()
        pickle.dump(reply, replies, protocol=5)
        replies.flush()


def _load(position: Any, packed: bytes, search_path: list[str], timed: bool) -> BlockRunner:
    sys.path += [entry for entry in search_path if entry not in sys.path]
    settings, code = pickle.loads(packed)
    for setting in settings:  # first, since a library may read the environment as it is imported
        setting.apply()
    program = pickle.loads(code)
    sys.modules.update(program.modules)
    for function, values in program.quoted:
        function.__globals__.update(values)
    # As in a script, where both multiprocessing and joblib know how to pass them on.
    script = sys.modules["__main__"] = ModuleType("__main__")
    for definition in program.definitions:
        definition.__module__ = "__main__"
        setattr(script, definition.__qualname__, definition)
    for name in program.libraries if timed else ():  # a slow import is no replicate's time-out
        with suppress(Exception):
            import_module(name)
    gc.freeze()  # spares every later collection the libraries' objects
    gc.set_threshold(10_000)
    # A time-out is not tried again, so under one a replicate must be reproducible at first sight.
    return BlockRunner(program, position, always_seed=timed)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep the parent's pipes from the user's code, whose prints go to standard error."""
    pipes = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(requests: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:  # the parent has gone
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)  # with whatever the user's code started
        os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
