import asyncio
from types import SimpleNamespace

from explorer.ui.running.turns import TURNS
from explorer.ui.serving.arrivals import Arrivals
from tests.support import awaited


def test_pages_are_built_one_at_a_time_even_off_the_loop_and_a_built_one_never_queues():
    events, built = [], [SimpleNamespace(id="built")]

    async def create(name):
        events.append(name)
        await asyncio.sleep(0.05 * (name != "built"))  # as on another thread
        events.append(name)
        if name == "broken":
            raise ValueError

    async def arrive():
        arrivals, labs = Arrivals(), [SimpleNamespace(sessions=built, create_session_if_needed=create) for _ in "ab"]
        for lab in labs:
            arrivals.queue(lab)
        visits = zip(labs * 2, ["first", "broken", "last", "built"], strict=True)
        await asyncio.gather(*(lab.create_session_if_needed(name) for lab, name in visits), return_exceptions=True)

    awaited(arrive())
    assert events == [name for name in ("built", "first", "broken", "last") for _ in range(2)]
    assert not TURNS.arriving
