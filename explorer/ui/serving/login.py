"""The class password, asked for by Panel's own authentication."""

import asyncio
import hmac
import secrets
import time
from pathlib import Path
from typing import Any

from panel.auth import BasicAuthProvider, BasicLoginHandler
from panel.io import server
from tornado.web import HTTPError

from explorer.errors import InputError
from explorer.storage.sealing import mark
from explorer.ui.parts.hooks import require_hooks

SHORTEST_PASSWORD = 8
#: None of these can be mistaken for another on a projector.
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"
#: Each wrong password puts off the next answer to its address. One that would come too late is refused.
PENALTY_SECONDS, LONGEST_WAIT_SECONDS = 1.0, 10.0
TOO_MANY = "Too many wrong passwords have come from your address. Try again in a few seconds."


class Guesses:
    """A class may share one address, so a wrong guess delays it and never locks it out."""

    def __init__(self) -> None:
        self._free_at: dict[str, float] = {}

    def delay(self, address: str, right: bool, now: float) -> float:
        """How long to keep back the answer. That is the same for the right password, or the wait would give it away."""
        self._free_at = {each: moment for each, moment in self._free_at.items() if moment > now}
        turn = self._free_at.get(address, now)
        if turn > now + LONGEST_WAIT_SECONDS:
            raise HTTPError(429, reason=TOO_MANY)
        if not right:
            self._free_at[address] = turn + PENALTY_SECONDS
        return turn - now


def made_up_password() -> str:
    return "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(3))


def login_options(password: str) -> dict[str, Any]:
    """For Panel's server. A login outlasts a restart with the same password, and a new password ends them all."""
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"The class password needs at least {SHORTEST_PASSWORD} characters.")
    require_hooks(BasicLoginHandler, "_validate", "set_current_user")
    require_hooks(server, "session_user_allowed")
    guesses = Guesses()

    class Handler(BasicLoginHandler):
        _login_template: Any

        def get(self) -> None:
            # After a wrong guess, Panel would forget the link that was followed.
            followed = self.get_cookie("next_url") if self.get_argument("error", "") else None
            self.request.arguments.setdefault("next", [(followed or f"{self.application.prefix}/").encode()])
            super().get()

        async def post(self) -> None:
            right = self._validate("", self.get_argument("password", ""))
            await asyncio.sleep(guesses.delay(str(self.request.remote_ip), right, time.monotonic()))
            super().post()

        def _validate(self, username: str, typed: str) -> bool:
            return hmac.compare_digest(typed.encode(), password.encode())

        def set_current_user(self, user: str) -> None:
            # Panel lets only its own user into a session, so nobody may choose their name.
            super().set_current_user(secrets.token_hex(16))

    class Provider(BasicAuthProvider):
        @property
        def login_handler(self) -> type[BasicLoginHandler]:
            Handler._login_template = self._login_template
            return Handler

        logout_url = logout_handler = None  # its page would ask the internet for a logo

    return {
        "auth_provider": Provider(login_template=str(Path(__file__).with_name("login.html"))),
        "cookie_secret": mark(f"class password {password}"),
        "sign_sessions": True,
        "secret_key": secrets.token_bytes(32),
    }
