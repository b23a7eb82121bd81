"""Visits to a page without a browser, and a slow model to visit."""

import threading

from explorer.ui.running.session import Session
from explorer.ui.running.stage import Stage
from tests.support import wait_for

#: They are closed after each test.
OPEN = []

SLOW_MODEL = """
import time

import numpy as np
from scipy import stats

import explorer as ex


def log_likelihood(theta, data):
    time.sleep({seconds})
    return -0.5 * np.sum((data["y"] - theta["slope"] * data["x"]) ** 2)


data = dict(x=[1.0, 2.0, 3.0], y=[1.1, 1.9, 3.4])
models = dict(
    line=ex.Model(dict(slope=stats.norm(0, {width})), log_likelihood, data=data, compile=False),
    gentle=ex.Model(dict(slope=stats.norm(0, 0.5)), log_likelihood, data=data, compile=False),
)
"""


def watched(shown, picture=lambda result: None):
    """A session of a lab or a stage."""
    session = Session(shown if isinstance(shown, Stage) else Stage(shown))
    session.watch(picture, lambda: None)
    OPEN.append(session)
    return session


def next_result(session, condition=lambda result: True):
    return wait_for(lambda: (shot := session.take()) and shot.result and condition(shot.result) and shot.result)


def workers():
    return [thread for thread in threading.enumerate() if thread.name in ("explorer-worker", "explorer-audit")]


def at_once(work, then):
    """An errand with no thread."""
    then(work)
