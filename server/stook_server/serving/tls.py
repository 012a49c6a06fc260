"""The server's certificate."""

import logging
import ssl
from typing import NoReturn

from stook.errors import UsageError
from stook_server.causes import cause_of
from stook_server.home import Home
from stook_server.serving.stamps import stamp_of
from stook_server.settings.serving import ServerTable

log = logging.getLogger("stook")


class Certificate:
    def __init__(self, chain: str, key: str) -> None:
        self._files = chain, key
        self._stamps = list(map(stamp_of, self._files))
        self.context = self._load()

    @classmethod
    def of(cls, home: Home, server: ServerTable) -> "Certificate | None":
        if not (chain := server.tls_certificate):
            return None
        return cls(home.locate(chain), home.locate(server.tls_key or chain))

    def refresh(self) -> None:
        """Takes up a renewed certificate."""
        if (stamps := list(map(stamp_of, self._files))) != self._stamps:
            self._stamps = stamps
            try:
                self.context = self._load()
            except UsageError as error:
                log.warning("keeping the earlier certificate: %s", error)

    def _load(self) -> ssl.SSLContext:
        chain, key = self._files

        def no_password() -> NoReturn:
            raise UsageError(f"the key in {key} has a passphrase; remove it with `openssl pkey`")

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            for file in self._files:
                open(file, "rb").close()  # OpenSSL would not say which one it cannot read
            context.load_cert_chain(chain, key, no_password)
        except ssl.SSLError as error:
            if "MISMATCH" in (error.reason or ""):
                raise UsageError(f"the key in {key} is not that of {chain}") from None
            raise UsageError(
                f"{chain} must hold a certificate, and {key} its key, in PEM form"
            ) from None
        except OSError as error:
            raise UsageError(f"cannot read {error.filename}: {cause_of(error)}") from None
        return context
