"""Thirty students on a class's server, each a real websocket client on loopback with a login of its own.

They arrive within five seconds. Until a minute is up, each moves their lab's main slider every two to three seconds, by
up to three stops from where it opened, and waits for plots of the new value. As a lecturer would, one visitor has first
opened each lab that is used. Afterwards they come again, and only watch their runs unfold.
`python -m benchmarks.classroom` times just that, in one lab.
"""

import asyncio
import random
import time

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.page import KNOBS
from benchmarks.student import PASSWORD, Student
from tests.browsing import unrehearsed

STUDENTS, ARRIVAL_SECONDS, LESSON_SECONDS, SETTLING_SECONDS = 30, 5, 60, 35
PAUSE_SECONDS, REACH, WATCHING_SECONDS = (2, 3), 3, 8
MB = 2**20
COMMAND = "from explorer.cli.main import main; main()"

SLIDERS = {"label-switching": ("Components", "")} | KNOBS
SCENARIOS = {"one lab": ["label-switching"], "thirty labs": list(SLIDERS)[:STUDENTS]}


def stamping_server(first=""):
    words = ["serve", "--no-browser", "--port", "{port}", "--host", "127.0.0.1", "--password", PASSWORD]
    stamp = "from benchmarks.student import stamp_frames; stamp_frames()"
    return unrehearsed(f"exec({first!r}); {stamp}; import sys; sys.argv[1:] = {words!r}; {COMMAND}")


async def attend(url, lab, number, arrival, seconds):
    """One student's lesson: when the page opened and each move was made, each with its delay."""
    rng, (label, query) = random.Random(number), SLIDERS[lab]
    student = Student(f"{url}{lab}?{query}")
    await asyncio.sleep(arrival)
    began = time.perf_counter()
    await student.open()
    opened, moves = time.perf_counter(), []
    stops, place = student.stops(label)
    near = [each for each in stops if abs(each - place) <= REACH]
    while not moves or time.perf_counter() < began - arrival + seconds:
        await asyncio.sleep(rng.uniform(*PAUSE_SECONDS) - (moves[-1][1] if moves else 0) if seconds else 0)
        place = rng.choice([each for each in near if each != place])
        moves.append((time.perf_counter(), await student.slide(label, place)))
    await student.close()
    return (opened, opened - began), moves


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


async def watching(name, labs, server):
    """Everyone's run plays at once."""

    async def arrive(number):
        lab = labs[number % len(labs)]
        student = Student(f"{server.url}{lab}?{SLIDERS[lab][1]}&run-pace=One+minute")
        await asyncio.sleep(ARRIVAL_SECONDS * number / STUDENTS)
        began = time.perf_counter()
        await student.open()
        return student, time.perf_counter() - began

    def totals():
        return np.array([sum(each.frames for each in students), sum(process.cpu_times()[:2])])

    process = psutil.Process(server.process.pid)
    students, openings = zip(*await asyncio.gather(*map(arrive, range(STUDENTS))), strict=True)
    before = totals()
    await asyncio.sleep(WATCHING_SECONDS)
    frames, cpu = totals() - before
    await asyncio.gather(*(each.close() for each in students))
    return [
        Figure(f"{name}, all watching: address to first plots, median", np.median(openings), "s"),
        Figure(f"{name}, all watching: address to first plots, longest", max(openings), "s"),
        Figure(f"{name}, all watching: frames for each student", frames / STUDENTS / WATCHING_SECONDS, "a second"),
        Figure(f"{name}, all watching: the server's CPU time for a frame, run included", 1000 * cpu / frames, "ms"),
    ]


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
    openings, moves = zip(*records, strict=True)
    times, delays = np.concatenate(moves).T * [[1], [1000]]
    settled = delays[times > max(opened for opened, _ in openings)]
    openings = [seconds for _, seconds in openings]
    yield Figure(f"{name}: slider to new data, median of {len(delays)} moves", np.median(delays), "ms")
    yield Figure(f"{name}: 95th percentile", np.percentile(delays, 95), "ms", most=1000)
    yield Figure(f"{name}: 95th percentile once all have arrived", np.percentile(settled, 95), "ms", most=1000)
    yield Figure(f"{name}: longest", delays.max(), "ms")
    yield Figure(f"{name}: address to first plots, median", np.median(openings), "s")
    yield Figure(f"{name}: address to first plots, longest", max(openings), "s")
    yield Figure(f"{name}: memory before any page", cold, "MB")
    yield Figure(f"{name}: memory before the class, with its labs loaded", start, "MB")
    yield Figure(f"{name}: memory at its peak", peak, "MB", most=3000)
    yield Figure(f"{name}: memory {SETTLING_SECONDS} s after the class", memory(), "MB", most=1.15 * start)
    yield Figure(f"{name}: threads left over", process.num_threads() - threads, "threads", most=0)
    yield from asyncio.run(watching(name, labs, server))
    assert "Traceback" not in server.log(), server.log()


def measure():
    for name, labs in SCENARIOS.items():
        with stamping_server() as server:
            yield from scenario(name, labs, server)


if __name__ == "__main__":
    with stamping_server() as server:
        asyncio.run(attend(server.url, "label-switching", STUDENTS, 0, 0))
        for figure in asyncio.run(watching("one lab", ["label-switching"], server)):
            print(figure.row())
