"""The far end of a WorkerPool: a process that runs one call at a time."""

import math
import os
import pickle
import resource
import signal
import socket
import time

GRACE_SECONDS = 5
LIGHT_SECONDS = 0.005  # a call this short has not touched much memory


def serve(descriptor: int, seconds: float, memory: int) -> None:
    """Answer each call with (returned, value or exception, whether this process should retire)."""
    os.set_inheritable(descriptor, False)
    channel = socket.socket(fileno=descriptor)
    requests = channel.makefile("rb")
    _limit(resource.RLIMIT_CORE, 0)  # a core file would hold the text of documents
    _limit(resource.RLIMIT_AS, memory)
    channel.sendall(pickle.dumps("ready"))
    while requests.peek(1):
        for call in pickle.load(requests):
            # The pool enforces the time limit. The alarm ends a hung call if the pool is gone.
            signal.alarm(math.ceil(seconds) + GRACE_SECONDS)
            began = time.monotonic()
            try:
                function, args, kwargs = pickle.loads(call)
                value = function(*args, **kwargs)
                spent = time.monotonic() - began > LIGHT_SECONDS and _bloated(memory)
                answer = pickle.dumps((True, value, spent))
            except Exception as error:
                answer = pickle.dumps((False, error, isinstance(error, MemoryError)))
            signal.alarm(0)
            channel.sendall(answer)


def _limit(kind: int, value: int) -> None:
    _, ceiling = resource.getrlimit(kind)
    if ceiling != resource.RLIM_INFINITY:
        value = min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def _bloated(memory: int) -> bool:
    """Whether a leak or a fragmented heap could make a later, blameless file hit the limit."""
    try:
        with open("/proc/self/statm", "rb", buffering=0) as sizes:
            pages = int(sizes.read(64).split()[0])
    except OSError:
        return False
    return pages * resource.getpagesize() > memory * 2 // 3
