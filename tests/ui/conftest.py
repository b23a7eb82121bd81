import pytest

from explorer.ui.pages import model_file
from explorer.ui.running import limits, worker
from tests import browsing
from tests.support import wait_for
from tests.ui import visits


@pytest.fixture(autouse=True)
def no_rehearsal(monkeypatch):
    """Sessions compile the few kernels that they use, rather than start a process that compiles them all."""
    for module in (worker, model_file):
        monkeypatch.setattr(module, "is_compiling", lambda *_: False)


@pytest.fixture(autouse=True)
def closing_visits():
    yield
    while visits.OPEN:
        visits.OPEN.pop().close()
    wait_for(lambda: not visits.workers())


@pytest.fixture
def classroom():
    limits.use(limits.CLASSROOM)
    yield
    limits.use(limits.ALONE)


@pytest.fixture(scope="session")
def shared_server():
    with browsing.serving() as started:
        yield started
