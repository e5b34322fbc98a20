"""The parent's end of one child process: requests, the time limit, and what killed it."""

import os
import pickle
import re
import signal
import struct
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from harness.execution.child import POSITION_BYTES
from harness.execution.chunk import IDLE, STAGE
from harness.execution.faults import user_frames
from harness.execution.program import Fault, Frame

POLL_SECONDS = 0.05
ENVIRONMENT = {
    # The number of threads changes low bits, and the other cores have workers of their own.
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
        "1",
    ),
    "PYTHONHASHSEED": "0",  # the order of a set of strings
    # glibc returning each temporary array to the system makes NumPy code several times slower.
    "MALLOC_TRIM_THRESHOLD_": str(256 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
}
_GONE = object()


@dataclass
class Died(Exception):
    """The child crashed or ran out of time, at this position."""

    fault: Fault
    stage: int
    first: int
    count: int


class Abandoned(Exception):
    """Nobody wants the answer any more."""


class Process:
    """A child that starts loading at once, in the background."""

    def __init__(self, *load: Any) -> None:
        descriptor, self._notes_path = tempfile.mkstemp(prefix="ratebench-")
        self._notes = open(descriptor, "r+b", buffering=0)  # noqa: SIM115
        self._notes.write(struct.pack("3q", IDLE, 0, 0))
        self._replies: SimpleQueue[Any] = SimpleQueue()
        started: Future[subprocess.Popen[bytes]] = Future()
        # Linux ends the child with the thread that started it, so that must be this lasting one.
        threading.Thread(target=self._attend, args=(started, load), daemon=True).start()
        self._child = started.result()

    def send(self, name: str, *arguments: Any) -> None:
        _send(self._child, name, arguments)

    def receive(self, timeout: float | None, wanted: Callable[[], bool]) -> Any:
        """The next reply. `timeout` limits each call of the user's code, not the whole request."""
        position, since = None, monotonic()
        while True:
            with suppress(Empty):
                if (reply := self._replies.get(timeout=POLL_SECONDS)) is not _GONE:
                    return reply
                self._child.wait()
            if not wanted():
                raise Abandoned
            if self._child.poll() is not None:
                raise Died(
                    Fault("crashed", _epitaph(self._child.returncode), self._frames()),
                    *self._position(),
                )
            if position != (position := self._position()):
                since = monotonic()
            elif timeout and position[STAGE] != IDLE and monotonic() - since > timeout:
                self._child.terminate()  # it notes its frames first
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(1)
                raise Died(
                    Fault("timeout", f"Timed out after {timeout:g} s", self._frames()), *position
                )

    def kill(self) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                self._child.kill()
            elif not self._notes.closed:  # its group may outlive it, but not `close`
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._child.wait()
        with suppress(OSError):
            self._child.stdin.close()  # type: ignore[union-attr]
        self._notes.close()
        self._forget_notes()

    def _attend(self, started: Future[subprocess.Popen[bytes]], load: tuple[Any, ...]) -> None:
        try:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "harness.execution.child", self._notes_path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | ENVIRONMENT,
                start_new_session=True,  # so that Ctrl-C reaches the client alone
            )
        except OSError as error:
            started.set_exception(error)
            return
        started.set_result(child)
        _send(child, "load", load)
        assert child.stdout
        with child.stdout, suppress(EOFError, pickle.UnpicklingError):
            loaded = pickle.load(child.stdout)
            self._forget_notes()
            self._replies.put(loaded)
            while True:
                self._replies.put(pickle.load(child.stdout))
        self._replies.put(_GONE)

    def _forget_notes(self) -> None:
        with suppress(OSError):  # Windows removes no file that is open; `close` tries again
            os.unlink(self._notes_path)

    def _position(self) -> tuple[int, int, int]:
        self._notes.seek(0)
        return struct.unpack("3q", self._notes.read(POSITION_BYTES))

    def _frames(self) -> tuple[Frame, ...]:
        self._notes.seek(POSITION_BYTES)
        dump = self._notes.read().decode(errors="replace")
        found = re.findall(r'File "(.*)", line (\d+) in (.*)', dump)
        return user_frames([(file, int(line), name) for file, line, name in reversed(found)])


def _send(child: subprocess.Popen[bytes], name: str, arguments: tuple[Any, ...]) -> None:
    assert child.stdin
    with suppress(OSError, ValueError):  # it has died, which `receive` will find
        pickle.dump((name, arguments), child.stdin, protocol=5)
        child.stdin.flush()


def _epitaph(code: int) -> str:
    if code >= 0:
        return f"The process exited with status {code}"
    hint = ", as when memory runs out" if code == -9 else ""
    return f"The process died of signal {-code} ({signal.strsignal(-code)}){hint}"
