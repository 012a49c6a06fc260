"""The data folder. A file in it is either whole or absent, so a stage can be skipped or resumed."""

import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import click
import msgspec

T = TypeVar("T")


class BenchError(click.ClickException):
    """Ends the benchmark with a message and no traceback."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def run(command: Sequence[str | Path], failure: str, cwd: Path | None = None) -> None:
    try:
        subprocess.run(command, check=True, cwd=cwd, stdout=sys.stderr)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{failure}: {error}") from error


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        yield file
    partial.replace(path)


def save(path: Path, value: object) -> None:
    with writing(path) as file:
        file.write(msgspec.json.encode(value))


def load(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise BenchError(f"{path} is damaged ({error}): delete it to have it made again") from error


def save_lines(path: Path, values: Iterable[object]) -> None:
    with writing(path) as file:
        file.writelines(msgspec.json.encode(value) + b"\n" for value in values)


def load_lines(path: Path, kind: type[T]) -> Iterator[T]:
    decoder = msgspec.json.Decoder(kind)
    with path.open("rb") as file:
        while lines := file.read(1 << 17) + file.readline():
            yield from decoder.decode_lines(lines)
