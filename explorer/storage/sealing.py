"""The last line of a run file: its format, a checksum of all before it, and a mark of who wrote it.

It is checked before HDF5 reads a byte, since that library can crash on a damaged file. Other readers ignore it.
"""

import hashlib
import hmac
import os
import re
import secrets
from contextlib import suppress
from functools import cache

from platformdirs import user_state_path

from explorer.errors import InputError

FORMAT = 1
#: Near the start of every run file, so that one which has lost its end is still known for ours.
MAKER = "bayes-explorer run"
_SEAL = re.compile(rb"\nbayes-explorer run, format (\d{1,9}), (.*)\n\Z")
_LONGEST_SEAL, _KEY_BYTES = 1000, 32


@cache
def _key() -> bytes:
    """This user's own. If it cannot be kept, files are known for ours only until the process ends."""
    file, fresh = user_state_path("bayes-explorer") / "run-key", secrets.token_bytes(_KEY_BYTES)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as opened:
            opened.write(fresh)
    with suppress(OSError):
        if len(kept := file.read_bytes()) == _KEY_BYTES:
            return kept
    return fresh


def mark(text: str) -> str:
    """A signature of any text, which only this user's installation can make."""
    return hmac.new(_key(), text.encode(), "sha256").hexdigest()


def seal(body: bytes | memoryview, vouched: bool) -> bytes:
    """Only a state that we `vouched` for, because it comes from a run here, gets the mark."""
    checksum = hashlib.sha256(body).hexdigest()
    return f"\n{MAKER}, format {FORMAT}, sha256 {checksum}, mark {mark(checksum) if vouched else 'none'}\n".encode()


def check(content: bytes, name: str) -> bool:
    """Refuse all but a whole run file of a known format, and say whether this user's installation wrote it."""
    if not (found := _SEAL.search(content[-_LONGEST_SEAL:])):
        if MAKER.encode() in content[: 1 << 16]:
            raise InputError(f"{name} is damaged: it has been cut short, or another program has rewritten it.")
        raise InputError(f"{name} is not a run that bayes-explorer saved, or is only a part of one.")
    if int(found[1]) > FORMAT:
        raise InputError(f"{name} has format {int(found[1])}, from a newer bayes-explorer. Upgrade to open it.")
    checksum = hashlib.sha256(memoryview(content)[: -len(found[0])]).hexdigest()
    stated, _, signature = found[2].partition(b", mark ")
    if stated != f"sha256 {checksum}".encode():
        raise InputError(f"{name} is damaged: its content does not match its checksum.")
    return hmac.compare_digest(signature, mark(checksum).encode())
