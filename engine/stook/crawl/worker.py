"""The far end of a WorkerPool: a process that runs one call at a time."""

import gc
import io
import math
import pickle
import resource
import signal
import socket
import time

GRACE_SECONDS = 5
LIGHT_SECONDS = 0.005  # a call this short has not touched much memory


def serve(calls_descriptor: int, files_descriptor: int, memory: int) -> None:
    """Answer each call with (returned, value or exception, whether this process should retire)."""
    channel, file_channel = (socket.socket(fileno=d) for d in (calls_descriptor, files_descriptor))
    channel.set_inheritable(False)
    file_channel.set_inheritable(False)
    requests = channel.makefile("rb")
    _limit(resource.RLIMIT_CORE, 0)  # a core file would hold the text of documents
    _limit(resource.RLIMIT_AS, memory)
    gc.freeze()  # or each full collection walks through all that has been imported
    channel.sendall(pickle.dumps("ready"))
    while requests.peek(1):
        for call, seconds, places in pickle.load(requests):
            descriptors = socket.recv_fds(file_channel, 1, len(places))[1] if places else []
            files = dict(zip(places, map(io.FileIO, descriptors), strict=True))
            # The pool enforces the time limit. The alarm ends a hung call if the pool is gone.
            signal.alarm(math.ceil(seconds) + GRACE_SECONDS)
            answer = _answer(call, files, memory)
            signal.alarm(0)
            for file in files.values():
                file.close()
            channel.sendall(answer)


def _answer(call: bytes, files: dict[int, io.FileIO], memory: int) -> bytes:
    began = time.monotonic()
    try:
        function, args, kwargs = pickle.loads(call)
        value = function(*(files.get(place, arg) for place, arg in enumerate(args)), **kwargs)
        spent = time.monotonic() - began > LIGHT_SECONDS and _bloated(memory)
        return pickle.dumps((True, value, spent), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        return pickle.dumps((False, error, isinstance(error, MemoryError)))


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
