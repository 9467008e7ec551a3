"""Setting up tables, and waiting for their agents."""

import threading
from contextlib import contextmanager

from patience_agents.practice.opening import control, set_table
from patience_agents.practice.server import TableServer

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"


def new_table(game, agents=None, hints="greedy", options=None, played_by=None, **start):
    return control(set_table(game, options, hints, 0, False, **start), agents, 0, False, played_by)


def ask(controller, kind, **fields):
    assert controller.receive({"type": kind, "version": controller.version, **fields}) is None
    return controller.state


def settled(controller):
    with controller.changed:
        coach = controller.coach
        assert controller.changed.wait_for(lambda: not (coach.worker.is_busy or coach.player), 300)
        return controller.state


@contextmanager
def served(controller):
    with TableServer(controller) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
