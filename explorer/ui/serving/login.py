"""The class password, asked for by Panel's own authentication."""

import hmac
import secrets
from pathlib import Path
from typing import Any

from panel.auth import BasicAuthProvider, BasicLoginHandler

from explorer.errors import InputError
from explorer.storage.sealing import mark

SHORTEST_PASSWORD = 8
#: None of these can be mistaken for another on a projector.
LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def made_up_password() -> str:
    return "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(3))


def login_options(password: str) -> dict[str, Any]:
    """For Panel's server. A login outlasts a restart with the same password, and a new password ends them all."""
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"The class password needs at least {SHORTEST_PASSWORD} characters.")

    class Handler(BasicLoginHandler):
        _login_template: Any

        def get(self) -> None:
            # After a wrong guess, Panel would forget the link that was followed.
            followed = self.get_cookie("next_url") if self.get_argument("error", "") else None
            self.request.arguments.setdefault("next", [(followed or f"{self.application.prefix}/").encode()])
            super().get()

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
