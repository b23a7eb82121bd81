"""What a visitor sends is bounded by the server, whatever the browser was told, and its names stay text."""

import gc
import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import explorer as ex
from explorer.core.stopping import OVERDUE
from explorer.datasets.limits import MB, SHARED_FILES
from explorer.storage.saving import to_bytes
from explorer.ui.panels import saved
from explorer.ui.panels.data_panel import DataPanel
from explorer.ui.panels.upload import UploadDialog
from explorer.ui.parts import file_button
from explorer.ui.parts.file_button import BUSY, FileButton
from explorer.ui.running import limits
from tests import awkward
from tests.browsing import PATIENCE
from tests.support import wait_for
from tests.ui.uploading import send_file
from tests.ui.visits import at_once


@pytest.fixture
def classroom(monkeypatch):
    monkeypatch.setattr(limits, "_current", limits.CLASSROOM)


def listening(most_bytes):
    heard = []
    return FileButton(most_bytes, heard.append, heard.append), heard


def test_a_file_arrives_whole_or_is_refused_as_soon_as_it_is_too_large():
    button, heard = listening(3 * MB)
    send_file(button, "C:\\data\\a.csv", content := bytes(range(250)) * 12_000)
    assert (heard[0].name, heard[0].content) == ("a.csv", content)
    send_file(button, "b.csv", content * 3, finish=False)
    button._handle_msg({"status": "finished"})
    send_file(button, "c.csv", b"")
    assert heard[1:] == ["That file is too large: the limit on this page is 3 MB.", "That file is empty."]


def test_a_table_that_claims_to_be_bundled_does_not_lead_to_a_file_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marks.csv").write_text("mark\n1\n2\n3\n4\n")
    forged = replace(ex.read_table("galaxy"), name="marks.csv")  # as an uploaded run's could be
    problem, used = ex.Mixture(data=forged), []
    panel = DataPanel(lambda: problem, used.append, lambda action: action(), at_once)
    panel.show(problem)
    panel.choice.value = "acidity"
    with pytest.raises(ex.InputError, match="no bundled data set"):
        panel.choice.value = "marks.csv"
    assert [each.data.name for each in used] == ["acidity"]


def test_messages_that_no_browser_sends_are_ignored():
    button, heard = listening(MB)
    for message in (None, "finished", {"status": "finished"}, {"name": "a", "data": b"before the start"}):
        button._handle_msg(message)
    send_file(button, "a.csv", b"x\n1\n", finish=False)
    button._handle_msg({"status": "upload_event", "name": "a.csv", "data": 10**12})
    button._handle_msg({"status": "finished"})
    assert [upload.content for upload in heard] == [b"x\n1\n"]


def test_the_server_holds_only_so_much_from_all_its_visitors(classroom, monkeypatch):
    monkeypatch.setattr(file_button, "SHARED_FILES", replace(SHARED_FILES, held_bytes=1500))
    monkeypatch.setattr(file_button, "_held", type(file_button._held)())
    (first, taken), (second, heard) = listening(MB), listening(MB)
    send_file(first, "a.csv", bytes(1000))
    send_file(second, "b.csv", bytes(1000))
    assert heard == [BUSY]
    taken.clear()
    send_file(second, "b.csv", bytes(1000))
    assert heard[1].name == "b.csv"


@pytest.mark.parametrize("short_of", ["places", "bytes"])
def test_many_uploaded_runs_push_out_only_their_senders_own(short_of, classroom, monkeypatch):
    content = to_bytes(ex.start(ex.Mixture(), seed=1))
    monkeypatch.setattr(saved, "_held", {})
    if short_of == "places":
        monkeypatch.setattr(saved, "MOST_HELD", 3)
    else:
        monkeypatch.setattr(file_button, "SHARED_FILES", replace(SHARED_FILES, held_bytes=3 * len(content)))
    saved.hold("modest", content, "run.nc")
    for browser in "abcd":
        saved.hold(browser, content, "run.nc", login="eager")
    assert [browser for browser, _ in saved._held] == ["modest", "c", "d"]


def test_only_the_newest_of_many_uploads_waits_to_be_read():
    errands = []
    dialog = UploadDialog(ex.Mixture, print, lambda *errand: errands.append(errand))
    for number in range(5):
        send_file(dialog.file, f"waiting {number}.csv", b"x\n1.5\n2.5\n4\n")
    gc.collect()
    assert [each.name for each in file_button._held if "waiting" in each.name] == ["waiting 4.csv"]
    for work, then in errands:
        then(work)
    assert "waiting 4.csv: 3 rows" in dialog.report.object


def test_a_check_that_overruns_is_refused_and_told_to_stop_and_keeps_its_turn_until_it_does(monkeypatch):
    released, told, dialog = threading.Event(), [], UploadDialog(ex.Mixture, print, at_once)
    with monkeypatch.context() as patch:
        patch.setattr(file_button, "OWN_FILES", replace(SHARED_FILES, upload_seconds=0.2))
        patch.setattr(
            ex.Mixture, "check", lambda _: released.is_set() or (released.wait(), told.append(OVERDUE.get()()))
        )
        for refusal in "limit of 0.2 seconds", "limit of 0.2 seconds", BUSY:
            send_file(dialog.file, "slow.csv", b"x\n1.5\n2.5\n4\n")
            assert refusal in dialog.report.object and dialog.use.disabled
        released.set()
        wait_for(lambda: told == [True, True])
    send_file(dialog.file, "quick.csv", b"x\n1.5\n2.5\n4\n")
    assert not dialog.use.disabled


def test_a_class_has_tighter_limits(classroom):
    dialog = UploadDialog(ex.Mallows, print, at_once)
    dialog.paste.value_input = "a,b,count\n1,2,60000\n"  # which only the problem unpacks
    assert "60,000 rows, and the limit is 20,000" in dialog.report.object
    dialog.paste.value_input = "1\n" * MB
    assert "limited to 1,000,000 characters" in dialog.report.object
    assert dialog.use.disabled


@pytest.mark.browser
@pytest.mark.lab_page
def test_a_file_with_awkward_names_is_shown_as_text(tab, server):
    page = tab.open_lab(server.url + "label-switching").page
    tab.button("Your data").click()
    chooser = page.get_by_role("dialog").locator("input[type=file]")
    chooser.set_input_files({"name": "empty.csv", "mimeType": "text/csv", "buffer": b""})
    tab.expect_text("That file is empty.")
    padding = (b"# " + b"-" * MB + b"\n") * 3  # so that it comes in several pieces
    content = padding + awkward.as_csv(awkward.COLUMNS[ex.Mixture]).encode()
    chooser.set_input_files({"name": awkward.FILE, "mimeType": "text/csv", "buffer": content})
    tab.expect_text("40 rows are ready")
    expect(page.get_by_role("columnheader").first).to_contain_text("=<blink>$$\\frac$$", timeout=PATIENCE)
    tab.in_dialog("Use these data").click()
    tab.expect_text("yours: =it's <blink> $$x$$")
    tab.turn_to("Summary")
    tab.expect_text("gibbs on Mixture(data=\"=it's <blink>")
    assert page.locator("blink, [loose], mjx-container:has-text('frac')").count() == 0
