"""Word's binary format, from Word 6 to 2003."""

from stook.extract import drawings, oxide
from stook.extract.content import Content
from stook.extract.ole import attach_storage
from stook.extract.reading import Reading
from stook.extract.storage import Storage
from stook.extract.summary import read_properties


def read(content: Content, out: Reading) -> None:
    root = content.view(Storage.of)
    read_properties(root, out)
    oxide.write_text(content.data, "doc", out)
    with out.part("its pictures"):
        for stream in ("data", "1table" if "1table" in root else "0table"):
            out.write(drawings.labels(root.read(stream)))
    for pool in root.storages("objectpool"):
        for storage in pool.storages():
            attach_storage(storage, out)
