"""What ten times the data, particles or draws costs each method. `python -m benchmarks.growth [NAME ...]` lists all."""

import sys

from benchmarks.workloads import advanced, cpu_seconds, spread, workloads

#: The smaller run of a pair should take about this long, so that fixed costs hide little.
SECONDS, MOST_RAISED = 0.05, 20_000
#: Ten times, and a logarithm or the step from one cache to the next.
TARGET = 15
#: If late steps cost more than early ones, these show it.
LENGTHS = ("sweeps", "updates", "iterations", "evaluations", "simulations", "draws", "budget", "moves")
POPULATIONS = ("particles", "parameter_particles", "live_points")


def cost(problem, method, **limits):
    """The CPU seconds of a run and its summary."""
    return cpu_seconds(lambda: advanced(problem, method, **limits).result().to_dict())[1]


def tenfold(seconds, size, most):
    """The cost at ten times a size, against that at the size, which is first doubled until it is worth timing."""
    while (small := seconds(size)) < SECONDS or (small := min(small, seconds(size))) < SECONDS:  # it may have imported
        if 20 * size > most:
            break
        size *= 2
    return seconds(10 * size) / small


def with_data(workload):
    """Over the same first steps. A table that is kept on disk is made beforehand, and so left out."""
    rows = workload.sizes.dear // 10
    steps = advanced(workload.of_size(rows), workload.short, seconds=SECONDS).steps

    def seconds(rows):
        advanced(problem := workload.of_size(rows), workload.short, steps=0)
        return cost(problem, workload.short, steps=steps)

    return tenfold(seconds, rows, workload.sizes.most)


def with_setting(workload, name):
    """Over whole runs."""

    def seconds(value):
        return cost(workload.small, workload.short.replace(**{name: value}))

    value = getattr(workload.short, name)
    return tenfold(seconds, value, min(workload.short.param[name].bounds[1], MOST_RAISED * value))


def settings_of(workload, names):
    return [name for name in names if type(workload.short.values().get(name)) is int]


def measure():
    every = workloads()
    yield from spread(
        "Ten times the data", {each.name: with_data(each) for each in every if each.sizes}, "×", most=TARGET
    )
    for task, names in (("Ten times the particles", POPULATIONS), ("Ten times as long a run", LENGTHS)):
        growth = {
            f"{each.name}: {name}": with_setting(each, name) for each in every for name in settings_of(each, names)
        }
        yield from spread(task, growth, "×", most=TARGET)


if __name__ == "__main__":
    for each in workloads(sys.argv[1:]):
        growth = {"data": with_data(each)} if each.sizes else {}
        growth |= {name: with_setting(each, name) for name in settings_of(each, POPULATIONS + LENGTHS)}
        print(f"{each.name:50}", *(f"{name} {times:.1f}" for name, times in growth.items()), flush=True)
