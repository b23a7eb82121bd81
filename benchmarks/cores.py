"""What a second thread gains every method, in wall time. `python -m benchmarks.cores [NAME ...]` lists each."""

import sys

from benchmarks.workloads import advanced, spread, uncollected, workloads

SECONDS, TARGET = 0.4, 1.7


@uncollected()
def gain(problem, method):
    """Over the steps that two threads take in `SECONDS`, with the run's start. One seed gives both the same work."""
    advanced(problem, method, threads=2, seconds=0)
    two = advanced(problem, method, threads=2, seconds=SECONDS)
    return advanced(problem, method, steps=two.steps).seconds / two.seconds


def by_default(workload):
    return gain(workload.problem, workload.method)


def on_large_data(workload):
    """A short pilot leaves some of the time to the method itself."""
    pilot = {name: value for name, value in workload.short.given().items() if name == "pilot"}
    return gain(workload.of_size(workload.sizes.dear), workload.method.replace(**pilot))


def measure():
    every = workloads()
    gains = {each.name: by_default(each) for each in every}
    yield from spread("Two threads against one, by default", gains, "×", worst=min, shown=5, least=TARGET)
    gains = {each.name: on_large_data(each) for each in every if each.sizes}
    yield from spread("The same on large data", gains, "×", worst=min, shown=5, least=TARGET)


if __name__ == "__main__":
    for each in workloads(sys.argv[1:]):
        print(f"{each.name:50}{by_default(each):6.2f}", f"{on_large_data(each):6.2f}" if each.sizes else "", flush=True)
