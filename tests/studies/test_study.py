import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer as ex
from explorer.core.registry import METHODS, PROBLEMS
from explorer.studies import sharing
from explorer.studies.journal import Journal
from tests.studies.parts import HERE, Draws, assert_same, rate_model
from tests.support import run, wait_for


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


@settings(max_examples=12)
@given(count=st.integers(1, 300), threads=st.integers(1, 4))
def test_every_part_is_done_once_however_they_are_shared(count, threads):
    with ThreadPoolExecutor(threads) as executor:
        assert_same(Draws(count).run(executor, progress=False), Draws(count).run(**HERE))


def test_two_processes_share_a_study_and_a_killed_one_is_replaced(log):
    study = Draws(30, log=log, gate=0).start(workers=2)
    [worker] = wait_for(lambda: set(study.waiting()) - {os.getpid()})
    os.kill(worker, signal.SIGKILL)
    log.with_suffix(".open").touch()
    numbers, processes = study.wait().performed()
    assert numbers == list(range(30)) and len(processes - {worker}) == 2
    assert_same(study, Draws(30).run(**HERE))


def test_a_short_study_starts_no_process(monkeypatch):
    monkeypatch.setattr("explorer.core.workers._processes", lambda count: pytest.fail("a process was started"))
    assert Draws().run(progress=False).finished


@pytest.mark.parametrize("travels", [True, False])
def test_a_process_that_nobody_asked_for_never_holds_a_study_up(monkeypatch, log, travels):
    asked = threading.Event()

    class NeverReady(ThreadPoolExecutor):
        def submit(self, *_):
            asked.set()
            return super().submit(released.wait)

        def shutdown(self, kill_workers):
            released.set()

    class Unsendable:
        def __reduce__(self):
            asked.set()
            raise TypeError("a lock")

    released, pool, study = threading.Event(), NeverReady(1), Draws(log=log, gate=3)
    study.luggage = None if travels else Unsendable()
    monkeypatch.setattr("explorer.core.workers._processes", lambda count: pool)
    monkeypatch.setattr(sharing, "CORES", 2)
    monkeypatch.setattr(sharing, "IMPORT_SECONDS", -1)  # so that the parts seem long enough to share
    study.start(workers=None)
    wait_for(asked.is_set)
    log.with_suffix(".open").touch()
    assert study.wait(60).performed() == (list(range(12)), {os.getpid()})
    assert study.error is None and released.is_set() == travels


def test_a_study_can_be_read_and_stopped_in_the_background_and_then_goes_on(log):
    study = Draws(log=log, gate=5).start()
    wait_for(study.waiting)
    assert (study.running, study.done, len(study.table), study.finished) == (True, 5, 5, False)
    assert study.verdict == (False, "Only 5 of 12 runs are done.")
    with pytest.raises(ex.InputError, match="running already"):
        study.start()
    still = study.snapshot()
    study.stop()
    assert not study.wait().running and study.error is None
    log.with_suffix(".open").touch()
    assert_same(study.run(**HERE), Draws().run(**HERE))
    assert study.performed()[0] == list(range(12)) and still.done == 5


def test_ctrl_c_keeps_what_is_done(log):
    study = Draws(log=log, gate=4)
    threading.Thread(target=lambda: wait_for(study.waiting) and signal.raise_signal(signal.SIGINT)).start()
    assert list(study.run(**HERE).records) == [0, 1, 2, 3]


def test_a_failure_is_recorded_and_the_rest_go_on():
    study = Draws(failing=(3, 7)).run(**HERE)
    assert study.finished and len(study.records) == 10 and not study.verdict.trusted
    assert "2 of 12 runs failed" in study.warnings[0] and "ZeroDivisionError" in study.failures[3]
    assert "no luck" in json.loads(json.dumps(study.to_dict(), allow_nan=False))["failures"][1]["error"]
    with pytest.raises(ex.ModelError, match=r"All 2 runs failed.*no luck"):
        Draws(2, failing=(0, 1)).run(**HERE)


def test_text_stays_text():
    assert "<b>" not in Draws().run(**HERE)._repr_html_()


def test_a_journal_is_continued_with_more_parts_and_its_own_seed(tmp_path, log):
    path = tmp_path / "study.jsonl"
    first = Draws(5, seed=None, log=log).run(out=path, **HERE)
    second = Draws(9, seed=None, log=log).run(out=path, **HERE)
    assert second.seed == first.seed and second.performed()[0] == list(range(9))
    np.testing.assert_equal(second.records, Draws(9, seed=first.seed).run(**HERE).records)
    assert second.records[0]["none"].shape == (0, 2)
    assert Draws(3, seed=None).run(out=path, **HERE).done == 3
    assert len(path.read_text().splitlines()) == 1 + 9


@given(st.floats(0, 1))
def test_a_journal_torn_anywhere_loses_only_the_torn_part(tmp_path, share):
    (folder := tmp_path / "torn").mkdir()
    path, log = folder / "study.jsonl", folder / "log"
    whole = Draws(4).run(out=path, **HERE)
    header, _, body = path.read_text().partition("\n")
    path.write_text(f"{header}\n" + (kept := body[: int(share * len(body))]))
    for _ in range(2):
        assert_same(again := Draws(4, log=log).run(out=path, **HERE), whole)
    assert again.performed()[0] == list(range(kept.count("}}}"), 4))
    shutil.rmtree(folder)


def test_a_journal_holds_each_part_as_soon_as_it_ends_but_no_failure(tmp_path, log):
    path = tmp_path / "study.jsonl"
    study = Draws(log=log, gate=3, failing=(1,)).start(out=path)
    wait_for(study.waiting)
    assert [json.loads(line)["part"] for line in path.read_text().splitlines()[1:]] == [0, 2]
    study.stop()
    study.wait()


def test_what_is_not_this_studys_journal_is_refused_and_left_alone(tmp_path):
    path, notes, later = tmp_path / "study.jsonl", tmp_path / "notes.txt", tmp_path / "later.jsonl"
    Draws().run(out=path, **HERE)
    notes.write_text("[1, 2]\n")
    later.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    before = {each: each.read_bytes() for each in (path, notes, later)}
    for study, out, words in [
        (Draws(scale=2.0), path, "the setting scale was 1 and is 2"),
        (Draws(seed=5), path, "the seed was 1 and is 5"),
        (Draws(), notes, "not a study's journal"),
        (Draws(), later, "later version"),
        (Draws(), tmp_path / "table.csv", "--table"),
        (Draws(), 5, "must be the path"),
        (Draws(), tmp_path, "cannot be used as a journal"),
        (Draws(), tmp_path / "missing" / "study.jsonl", "cannot be written"),
    ]:
        with pytest.raises(ex.InputError, match=words):
            study.run(out=out, **HERE)
        assert not study.running and not study.done
    assert before == {each: each.read_bytes() for each in tmp_path.iterdir()}


def test_a_pipe_is_not_replaced_by_a_journal(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ex.InputError, match="not a plain file"):
        Draws().run(out=pipe, **HERE)
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("old", "new"),
    [('"first"', '"last"'), ('"first":', '"first":1,"was":'), ('"part":0', '"part":7'), ('d": 1', 'd": 2')],
)
def test_an_edited_journal_is_refused_until_the_line_is_deleted(old, new, tmp_path):
    Draws(1).run(out=(path := tmp_path / "study.jsonl"), **HERE)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # which an editor may do, and is no change
    assert Draws(1, failing=(0,)).run(out=path, **HERE).records
    path.write_text(edited := path.read_text().replace(old, new))
    with pytest.raises(ex.InputError, match=r"Line 2 of .* delete the line"):
        Draws(seed=None).run(out=path, **HERE)
    assert path.read_text() == edited
    path.write_text(edited.splitlines()[0])
    assert Draws(seed=None).run(out=path, **HERE).finished


def test_a_study_that_only_failed_leaves_no_journal_to_refuse_the_mended_one(tmp_path):
    with pytest.raises(ex.ModelError, match="All 2"):
        Draws(2, failing=(0, 1)).run(out=(path := tmp_path / "study.jsonl"), **HERE)
    Draws(2, scale=2.0).run(out=path, **HERE)
    with pytest.raises(ex.ModelError), Journal(path, "draws", {"scale": 2.0}, None, 0):
        raise ex.ModelError("the workers died")
    assert len(path.read_text().splitlines()) == 1 + 2


def test_two_studies_at_once_leave_one_sound_journal(tmp_path, log):
    path = tmp_path / "study.jsonl"
    both = [Draws(200, seed=None, log=log, gate=5).start(out=path) for _ in range(2)]
    log.with_suffix(".open").touch()
    assert_same(*(each.wait() for each in both))
    assert_same(Draws(200, seed=None, failing=range(200)).run(out=path, **HERE), both[0])


def test_a_full_disk_ends_a_study_plainly_and_its_journal_goes_on(tmp_path, log):
    path, limits = tmp_path / "study.jsonl", resource.getrlimit(resource.RLIMIT_FSIZE)
    study = Draws(40)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(ex.InputError, match="cannot be used as a journal"):
            study.run(out=path, **HERE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(again := Draws(40, log=log).run(out=path, **HERE), Draws(40).run(**HERE))
    assert study.done and again.performed()[0] == list(range(study.done, 40))


def test_a_journal_of_the_first_format_is_still_continued(tmp_path):
    path = shutil.copy(Path(__file__).with_name("journal-1.jsonl"), tmp_path)
    noted = json.loads(Path(path).read_text().splitlines()[1])["record"]
    study = ex.sweep("coin", ex.RandomWalk(sweeps=200), {"flips": [5, 20]}, repeats=2, out=path, **HERE)
    assert (study.seed, study.done, study.table["seconds"][0]) == (7, 4, noted["seconds"])
    assert "mean of bias" in str(study)
    with pytest.raises(ex.InputError, match="data_seed is new"):  # the journal is older than this setting
        ex.sweep(ex.Coin(data_seed=3), ex.RandomWalk(sweeps=200), {"flips": [5, 20]}, repeats=2, out=path, **HERE)


def test_every_problem_and_method_can_travel():
    driven = ex.SMC(likelihood=ex.ParticleFilter(particles=30), particles=50)
    for each in [*(PROBLEMS[name]() for name in PROBLEMS), *(METHODS[name]() for name in METHODS), driven]:
        copy = cloudpickle.loads(cloudpickle.dumps(each))
        assert type(copy) is type(each) and copy.describe() == each.describe()


def test_users_models_travel_with_their_settings_and_other_data():
    changed = rate_model().replace(data=[5, 7, 6, 4], **{"rate.scale": 3.0})
    choice = ex.ModelChoice({"a": rate_model(), "b": rate_model().replace(**{"rate.a": 9.0})})
    for model in (changed, choice):
        pair = model, cloudpickle.loads(cloudpickle.dumps(model))
        first, second = (run(each, ex.ABCRejection(simulations=300, quantile=0.2)).points for each in pair)
        assert first.size and np.array_equal(first, second)


@pytest.mark.long
def test_a_users_state_space_model_travels():
    model = ex.load_model(Path(__file__).parents[2] / "assets/models/volatility.py")
    arguments = model, ex.Filter(), {"particles": [20, 40]}
    assert_same(ex.sweep(*arguments, seed=1, workers=2, progress=False), ex.sweep(*arguments, seed=1, **HERE))


def test_studies_import_no_drawing_library():
    check = "import sys, explorer as ex; ex.sweep, ex.compare; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    assert not {"matplotlib", "bokeh", "holoviews", "panel"} & set(loaded)


@pytest.mark.long
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_is_interrupted_or_killed_goes_on_from_its_journal(tmp_path, blow):
    model, path = Path(__file__).parents[2] / "assets/models/counts.py", tmp_path / "study.jsonl"
    line = [sys.executable, "-m", "explorer", "sweep", model, "smc", "--over=rate.scale=1,2", "--json", "--out", path]
    first = subprocess.Popen([*line, "--repeats=5000", "--workers=2"], stdout=subprocess.PIPE, start_new_session=True)
    wait_for(lambda: path.exists() and path.read_text().count("\n") > 30)
    os.killpg(first.pid, blow)  # as a terminal does, to the workers too
    printed = first.communicate(timeout=60)[0]
    before = path.read_text()
    if blow == signal.SIGINT:
        assert first.returncode == 0 and len(json.loads(printed)["table"]) == before.count("\n") - 1
    repeats = before.count("\n") // 2 + 5
    again = json.loads(subprocess.run([*line, f"--repeats={repeats}"], capture_output=True, check=True).stdout)
    numbers = re.findall(r'^{"part":(\d+),.*}}$', path.read_text(), re.MULTILINE)
    assert path.read_text().startswith(before) and len(set(numbers)) == len(numbers)
    unbroken = ex.sweep(
        ex.load_model(model), "smc", {"rate.scale": [1, 2]}, repeats=repeats, seed=again["seed"], **HERE
    )
    assert [row["mean"] for row in again["table"]] == list(unbroken.table["mean"])
