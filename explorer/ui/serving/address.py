"""Where a server listens, and the names by which browsers may know it."""

import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil

from explorer.errors import InputError

USUAL_PORT = 5006
EVERYWHERE = "0.0.0.0"


@dataclass(frozen=True)
class Address:
    """`public` is the URL at which a proxy shows the server, if one does."""

    host: str
    port: int
    public: str = ""

    @classmethod
    def free(cls, host: str, port: int | None, public: str = "") -> "Address":
        """By default, on the usual port or else any free one. A proxy could not follow to another."""
        if public:
            _check_url(public)
        elif port is None:
            with suppress(InputError):
                return cls.free(host, USUAL_PORT)
            port = 0
        port = USUAL_PORT if port is None else port
        try:
            with socket.create_server((host, port)) as probe:
                return cls(host or EVERYWHERE, probe.getsockname()[1], public)
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another host or port.") from None

    @property
    def prefix(self) -> str:
        return urlsplit(self.public).path.rstrip("/")

    def urls(self) -> list[str]:
        """What to give to visitors."""
        if self.public:
            return [self.public.rstrip("/") + "/"]
        return [f"http://{name}:{self.port}/" for name in self._hosts()]

    def origins(self) -> list[str]:
        """Pages from anywhere else are refused a websocket, so that other sites cannot drive a visitor's labs."""
        names = {*self._hosts(), "localhost", "127.0.0.1"}
        if self.host != "localhost":
            names |= {socket.gethostname(), f"{socket.gethostname()}.local", socket.getfqdn()}
        public = urlsplit(self.public)
        # Browsers leave out either scheme's usual port, and Bokeh then takes it for 80.
        proxied = [f"{public.hostname}:{80 if public.port in (None, 443) else public.port}"] * bool(self.public)
        return [f"{name.lower()}:{self.port}" for name in names] + proxied

    def _hosts(self) -> list[str]:
        if self.host != EVERYWHERE:
            return [self.host]
        cards = (each for card in psutil.net_if_addrs().values() for each in card if each.family == socket.AF_INET)
        return [card.address for card in cards if not ip_address(card.address).is_loopback] or ["localhost"]


def _check_url(url: str) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = all(letter.isalnum() or letter in "/-_~" for letter in parts.path) and parts.path.isascii()
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and plain and not parts.query:
            return
    raise InputError(f"{url!r} is not an address such as https://example.org/bayes/.")
