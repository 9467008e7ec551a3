"""The server's guards, on servers that these tests start."""

import gc
import http.client
import json
import re
import signal
import socket
import weakref

import pexpect
import pytest
from controllers import new_controller, served

from command_line import run_command
from helpers import COMMAND
from patience_agents import compare
from patience_agents.practice.server import PageServer, serve

DEAL = json.dumps({"type": "move", "move": "deal", "version": 1})


@pytest.fixture(autouse=True)
def saved_games(tmp_path, monkeypatch):
    monkeypatch.setenv("PATIENCE_SAVED_GAMES", str(tmp_path / "saved"))


@pytest.fixture
def server():
    with served(new_controller("AcesUp-v0", deal=1)) as server:
        yield server


def request(port, method, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/message", DEAL, {}, 403),
        ("/message?token=%C3%A9", DEAL, {}, 403),
        ("/message?token={}", DEAL, {"Host": "elsewhere.test"}, 403),
        ("/message?token={}", DEAL, {"Origin": "http://elsewhere.test"}, 403),
        ("/message?token={}", DEAL, {"Origin": "http://127.0.0.1:1"}, 403),
        ("/message?token={}", DEAL, {"Origin": "null"}, 403),
        ("/message?token={}", DEAL + " " * 5000, {}, 413),
        ("/message?token={}", None, {"Content_Length": "9" * 5000}, 413),
        ("/message?token={}", None, {"Content_Length": "-1"}, 411),
        ("/message?token={}", DEAL[:-1], {}, 400),
        ("/message?token={}", DEAL.replace("1", "0"), {}, 409),
        ("/state?token={}", DEAL, {}, 404),
    ],
    ids=lambda part: str(part)[:30],
)
def test_a_refused_request_changes_nothing(server, path, body, headers, status):
    assert request(server.port, "POST", path.format(server.token), body, **headers)[0] == status
    assert server.controller.state["played"] == 0
    assert request(server.port, "POST", f"/message?token={server.token}", DEAL)[0] == 200
    assert server.controller.state["played"] == 1


def test_it_serves_only_its_own_page_and_only_here(server):
    paths = "/", "/state", "/server.py", "/static/table.js", "/../pyproject.toml"
    statuses = [request(server.port, "GET", f"{path}?token={server.token}")[0] for path in paths]
    assert statuses == [200, 200, 404, 404, 404]
    assert [request(server.port, "GET", path)[0] for path in paths] == [403] * 5
    assert server.socket.getsockname()[0] == "127.0.0.1"


def test_a_busy_port_gets_a_clear_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, errors = run_command("play", "AcesUp-v0", "--browser", "--port", taken.getsockname()[1])
    assert (status, "is in use: choose another" in errors) == (2, True)


def test_the_server_looks_up_no_name(monkeypatch):
    controller = new_controller("AcesUp-v0", deal=1)
    monkeypatch.setattr(socket, "getfqdn", lambda *name: pytest.fail("that stalls some Macs"))
    with served(controller) as server:
        assert request(server.port, "GET", f"/?token={server.token}")[0] == 200


@pytest.mark.parametrize(("platform", "reuses"), [("win32", False), ("linux", True)])
def test_the_address_is_reused_except_on_windows_where_that_shares_a_port(monkeypatch, platform, reuses):
    controller = new_controller("AcesUp-v0", deal=1)
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", platform)
        server = PageServer(controller)
    with server:
        assert bool(server.socket.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)) == reuses


def test_while_it_serves_garbage_is_collected_but_survivors_are_not_gone_through_again(monkeypatch):
    class Cycle:
        def __init__(self):
            self.own = self

    def is_tracked(thing):
        return any(thing is other for other in gc.get_objects())

    def serve_forever(server):
        garbage = weakref.ref(Cycle())
        survivors.append(Cycle())
        gc.collect()
        seen.extend([garbage(), *map(is_tracked, survivors)])

    survivors = [Cycle()]
    seen = []
    callbacks = list(gc.callbacks)
    monkeypatch.setattr("webbrowser.open", len)
    monkeypatch.setattr(PageServer, "serve_forever", serve_forever)
    serve(new_controller("AcesUp-v0"), 0)
    assert seen == [None, False, False]
    assert (all(map(is_tracked, survivors)), gc.callbacks) == (True, callbacks)


def test_the_command_reviews_a_stored_game_and_stops_at_ctrl_c(tmp_path, monkeypatch):
    result = compare({"greedy": "greedy", "random": "random"}, "AcesUp-v0", 3)
    result.save(tmp_path / "out")
    monkeypatch.setenv("BROWSER", "true")
    child = pexpect.spawn(
        COMMAND[0],
        [*COMMAND[1:], "play", "AcesUp-v0", "--review", str(tmp_path / "out"), "--deal", "2", "--agent", "greedy"],
        encoding="utf-8",
        timeout=120,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    child.expect("Ctrl-C closes it")
    port, token = re.search(r"127\.0\.0\.1:(\d+)/\?token=(\S+)", child.before).groups()
    state = json.loads(request(int(port), "GET", f"/state?token={token}")[1])["state"]
    assert (state["chosen"], state["review"]["moves"]) == (["greedy"], len(result.game("greedy", 2).moves))
    child.sendintr()
    child.expect(pexpect.EOF)
    assert (child.wait(), "Traceback" in child.before) == (0, False)
