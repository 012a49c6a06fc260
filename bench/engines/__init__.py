"""The engines compared. Each is imported only when it runs."""

from importlib import import_module
from typing import cast

from bench.engines.model import Engine
from bench.files import BenchError

SUBJECT = "stook"
LABELS = {SUBJECT: "stook", "lucene": "Lucene", "tantivy": "tantivy"}


def engine(name: str, package: str = __name__) -> Engine:
    try:
        return cast(Engine, import_module(f"{package}.{name}"))
    except ModuleNotFoundError as error:
        raise BenchError(f"{error}: run `make bench`, or install the extra `bench`") from error
