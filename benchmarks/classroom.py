"""Thirty students on one server, each a real websocket client on loopback.

They arrive within five seconds. Then each moves their lab's main slider every two to three seconds, by up to three
stops from where it opened, and waits for plots of the new value. As a lecturer would, one visitor has first opened
each lab that is used.
"""

import asyncio
import random
import time

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.page import KNOBS
from benchmarks.student import Student
from tests.browsing import unrehearsed

STUDENTS, ARRIVAL_SECONDS, LESSON_SECONDS, SETTLING_SECONDS = 30, 5, 30, 30
PAUSE_SECONDS, REACH = (2, 3), 3
MB = 2**20

SLIDERS = {"label-switching": ("Components", "")} | KNOBS
SCENARIOS = {"one lab": ["label-switching"], "thirty labs": list(SLIDERS)[:STUDENTS]}


def stamping_server(first=""):
    words = ["serve", "--no-browser", "--port", "{port}"]
    stamp = "from benchmarks.student import stamp_frames; stamp_frames()"
    return unrehearsed(f"exec({first!r}); {stamp}; from explorer.cli.main import main; main({words!r})")


async def attend(url, lab, number, arrival, seconds):
    """One student's lesson: how long the page took to show plots, each move's delay, and the frames a second."""
    rng, (label, query) = random.Random(number), SLIDERS[lab]
    student = Student(f"{url}{lab}?{query}", number)
    await asyncio.sleep(arrival)
    began = time.perf_counter()
    await student.open()
    opened, delays = time.perf_counter(), []
    stops, place = student.stops(label)
    near = [each for each in stops if abs(each - place) <= REACH]
    while not delays or time.perf_counter() < opened + seconds:
        await asyncio.sleep(rng.uniform(*PAUSE_SECONDS) - (delays[-1] if delays else 0) if seconds else 0)
        place = rng.choice([each for each in near if each != place])
        delays.append(await student.slide(label, place))
    await student.close()
    return opened - began, delays, student.frames / (time.perf_counter() - opened)


async def lesson(url, labs, memory):
    """Each student's record, and the most memory that was seen."""
    everyone = asyncio.gather(
        *(
            attend(url, labs[number % len(labs)], number, ARRIVAL_SECONDS * number / STUDENTS, LESSON_SECONDS)
            for number in range(STUDENTS)
        )
    )
    peak = 0
    while not everyone.done():
        peak = max(peak, memory())
        await asyncio.wait([everyone], timeout=0.25)
    return everyone.result(), peak


def scenario(name, labs, server):
    process = psutil.Process(server.process.pid)

    def memory():
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / MB

    cold = memory()
    for lab in labs:
        asyncio.run(attend(server.url, lab, STUDENTS, 0, 0))
    time.sleep(SETTLING_SECONDS)
    start, threads = memory(), process.num_threads()
    records, peak = asyncio.run(lesson(server.url, labs, memory))
    time.sleep(SETTLING_SECONDS)
    openings, delays, rates = zip(*records, strict=True)
    delays = 1000 * np.concatenate(delays)
    yield Figure(f"{name}: slider to new data, median of {len(delays)} moves", np.median(delays), "ms")
    yield Figure(f"{name}: 95th percentile", np.percentile(delays, 95), "ms", most=1000)
    yield Figure(f"{name}: longest", delays.max(), "ms")
    yield Figure(f"{name}: address to first plots, median", np.median(openings), "s")
    yield Figure(f"{name}: frames for each student", np.mean(rates), "a second")
    yield Figure(f"{name}: memory before any page", cold, "MB")
    yield Figure(f"{name}: memory before the class, with its labs loaded", start, "MB")
    yield Figure(f"{name}: memory at its peak", peak, "MB", most=3000)
    yield Figure(f"{name}: memory {SETTLING_SECONDS} s after the class", memory(), "MB", most=1.15 * start)
    yield Figure(f"{name}: threads left over", process.num_threads() - threads, "threads", most=0)
    assert "Traceback" not in server.log(), server.log()


def measure():
    for name, labs in SCENARIOS.items():
        with stamping_server() as server:
            yield from scenario(name, labs, server)
