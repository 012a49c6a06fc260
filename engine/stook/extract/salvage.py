"""A zip file whose end is lost, as after an interrupted copy."""

import struct
import zipfile
import zlib
from typing import IO

_LOCAL_HEADER = struct.Struct("<4s5H3L2H")
_CHUNK = 1 << 16
_MOST_UNPACKED = 2 << 30  # just to find where members end


class SalvagedZip(zipfile.ZipFile):
    """Lists the members from the header before each one, in place of the directory at the end."""

    def _RealGetContents(self) -> None:
        file = self.fp
        assert file is not None
        self._room = _MOST_UNPACKED
        offset = file.seek(0)
        while len(header := file.read(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size:
            magic, _, flags, method, _, _, *sizes, name_size, extra = _LOCAL_HEADER.unpack(header)
            if magic != b"PK\3\4":
                break
            name = file.read(name_size).decode("utf-8" if flags & 0x800 else "cp437", "replace")
            entry = zipfile.ZipInfo(name)
            entry.header_offset, entry.flag_bits, entry.compress_type = offset, flags, method
            start = file.seek(extra, 1)
            if flags & 8:  # the sizes follow the data
                sizes = self._measure(file) if method == zipfile.ZIP_DEFLATED else []
                if not sizes:
                    break
            entry.CRC, entry.compress_size, entry.file_size = sizes
            self.filelist.append(entry)
            self.NameToInfo[name] = entry
            offset = file.seek(start + entry.compress_size)
            if flags & 8:
                offset = file.seek(offset + max(0, file.read(28).find(b"PK\3\4")))

    def _measure(self, file: IO[bytes]) -> list[int]:
        """The checksum and both sizes of the deflated data here; none if it breaks off."""
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        checksum = packed = size = 0
        while not inflater.eof:
            chunk = file.read(_CHUNK)
            if not chunk or self._room < 0:
                return []
            try:
                data = inflater.decompress(chunk)
            except zlib.error:
                return []
            self._room -= len(data)
            checksum, packed, size = (
                zlib.crc32(data, checksum),
                packed + len(chunk),
                size + len(data),
            )
        return [checksum, packed - len(inflater.unused_data), size]
