"""A server for a class: its password, its origins, its proxy, and what one visitor can see of another."""

import http.client
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from bokeh.util.token import get_session_id
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

import explorer as ex
from explorer.cli.main import main
from explorer.ui.serving.address import Address
from explorer.ui.serving.login import Guesses, login_options, made_up_password
from tests.browsing import Server, Tab, free_port, serving
from tests.support import awaited

ROOT = Path(__file__).parents[2]
pages = pytest.mark.lab_page


@pytest.fixture(scope="module")
def classroom():
    with serving("--host", "127.0.0.1") as server:
        server.password = re.search(r"password is (\S+)", server.log())[1]
        yield server
        assert "Traceback" not in server.log()


def request(server, path, cookie="", form=None):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)
    headers = {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST" if form else "GET", path, form and urlencode(form), headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def login(server, password):
    cookies = request(server, "/login", form={"password": password}).headers.get_all("Set-Cookie", [])
    return "; ".join(cookie.partition(";")[0] for cookie in cookies)


def token_of(server, cookie):
    return re.search(r'"token":\s*"([^"]+)"', request(server, "/", cookie).text)[1]


def greeting(server, token, cookie, origin=None):
    """The first message on a websocket, or the status with which it is refused, or None if it is closed."""

    async def connect():
        headers = {"Cookie": cookie, "Origin": origin or server.url.rstrip("/")}
        wanted = HTTPRequest(f"ws://127.0.0.1:{server.port}/ws", headers=headers)
        try:
            connection = await websocket_connect(wanted, subprotocols=["bokeh", token])
        except HTTPClientError as error:
            return error.code
        message = await connection.read_message()
        connection.close()
        return message

    return awaited(connect())


def enter(tab, url, password):
    tab.page.goto(url)
    tab.page.get_by_label("Class password").fill(password)
    tab.page.keyboard.press("Enter")
    return tab


def test_a_made_up_password_is_new_each_time_and_a_short_one_is_refused():
    assert len({made_up_password() for _ in range(100)}) == 100
    with pytest.raises(ex.InputError, match="at least 8"):
        login_options("bayes")


def test_wrong_passwords_delay_their_own_address_and_the_right_one_no_less():
    guesses = Guesses()
    assert [guesses.delay("class", True, now=0) for _ in range(30)] == [0] * 30
    assert [guesses.delay("class", right, now=0) for right in (False, False, True, False)] == [0, 1, 2, 2]
    assert guesses.delay("elsewhere", True, now=0) == guesses.delay("class", True, now=3) == 0


@pages
def test_a_burst_of_wrong_passwords_is_refused_and_the_right_one_works_afterwards(classroom):
    with ThreadPoolExecutor(30) as pool:
        answers = pool.map(lambda _: request(classroom, "/login", form={"password": "mistyped"}).status, range(30))
    assert set(answers) == {302, 429}
    assert "user=" in login(classroom, classroom.password)


def test_logins_outlast_a_restart_but_not_a_change_of_password():
    first, again, other = (login_options(each)["cookie_secret"] for each in ("posterior", "posterior", "posteriors"))
    assert first == again != other


@pytest.mark.parametrize(
    ("url", "origin", "prefix"),
    [
        ("https://Example.org/bayes/", "example.org:80", "/bayes"),
        ("https://example.org:443", "example.org:80", ""),
        ("http://example.org:8080/a/b", "example.org:8080", "/a/b"),
    ],
)
def test_a_proxy_gives_the_origin_and_the_prefix(url, origin, prefix):
    address = Address.free("localhost", 0, url)
    assert set(address.origins()) == {origin, f"localhost:{address.port}", f"127.0.0.1:{address.port}"}
    assert address.prefix == prefix


@pytest.mark.parametrize("url", ["example.org/bayes", "https://example.org:port/", "https://example.org/(.*)"])
def test_a_mistaken_url_is_refused(url, capsys):
    assert main(["serve", "--url", url]) == 2
    assert "is not an address such as" in capsys.readouterr().err


@pages
@pytest.mark.parametrize("path", ["/", "/first-steps", "/first-steps/metadata", "/first-steps/autoload.js"])
def test_nothing_opens_without_the_password(classroom, path):
    for cookie in ("", "user=me", login(classroom, "a wrong guess")):
        response = request(classroom, path, cookie)
        assert (response.status, urlsplit(response.headers["Location"]).path.lstrip(".")) == (302, "/login")


@pages
def test_a_websocket_needs_our_origin_and_the_login_that_opened_its_page(classroom):
    own, other = (login(classroom, classroom.password) for _ in range(2))
    token = token_of(classroom, own)
    assert greeting(classroom, token, "") == 403
    assert greeting(classroom, token, own, origin="http://elsewhere.invalid") == 403
    assert greeting(classroom, token, other) is None
    assert request(classroom, f"/?bokeh-session-id={get_session_id(token)}", other).status == 403
    assert "ACK" in greeting(classroom, token, own)


@pages
@pytest.mark.browser
def test_a_link_keeps_its_settings_through_the_login_and_an_upload_stays_private(classroom, tab, browser, tmp_path):
    enter(tab, f"{classroom.url}label-switching?components=2", "a wrong guess").expect_text("not the class password")
    tab.page.get_by_label("Class password").fill(classroom.password)
    tab.page.keyboard.press("Enter")
    tab.wait_for_plots()
    assert "components=2" in tab.page.url

    ex.run(ex.Mixture(data=[1.0, 1.2, 5.1, 5.3], components=2), seed=1, seconds=0.05).save(tmp_path / "private.nc")
    tab.page.goto(classroom.url)
    tab.page.locator("input[type=file]").first.set_input_files(tmp_path / "private.nc")
    tab.expect_text("Restart")
    other = enter(Tab(browser), tab.page.url, classroom.password)
    other.expect_text("opened in another browser")
    tab.expect_text("private.nc")
    assert other.page.get_by_text("private.nc").count() == 0
    other.page.close()


@pages
@pytest.mark.browser
def test_a_browser_cannot_have_a_file_read_as_the_logo(classroom, tab):
    enter(tab, f"{classroom.url}first-steps", classroom.password).wait_for_plots(2)
    page = (
        "[...Bokeh.documents[0].all_models].find((model) => 'logo' in model.properties && 'site' in model.properties)"
    )
    picture = str(ROOT / "explorer/labs/first_steps/thumbnail.png")
    received = []
    session = tab.page.context.new_cdp_session(tab.page)
    session.send("Network.enable")
    session.on("Network.webSocketFrameReceived", lambda frame: received.append(frame["response"]["payloadData"]))
    tab.page.evaluate(f"(logo) => {{ {page}.logo = logo }}", picture)
    tab.button("Copy as Python").click()
    tab.expect_text("import explorer")
    assert received and not any("data:image/png" in message for message in received)
    tab.problems.clear()  # the browser looked for that picture itself


@pages
@pytest.mark.browser
def test_the_manuals_nginx_serves_a_class_under_a_prefix(tab, tmp_path):
    if not (nginx := shutil.which("nginx")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("nginx was not found")
    port = free_port()
    url = f"http://localhost:{port}/bayes/"
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/serving.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with serving("--url", url, "--password", "posterior") as server:
        site = f"listen 127.0.0.1:{port}; {location.replace('5006', str(server.port))}"
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {folders} server {{ {site} }} }}"
        )
        with Server(nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr", port=port):
            enter(tab, url, "posterior").page.locator("a[href$=label-switching]").first.click()
            tab.wait_for_plots()
            tab.slider("Components").press("ArrowRight")
            tab.until(lambda: "components=4" in tab.page.url)
            assert tab.page.url.startswith(f"{url}label-switching")
            tab.button("Lesson").click()
            tab.expect_text("Sources")
            tab.page.goto("about:blank")
        assert "Traceback" not in server.log()
