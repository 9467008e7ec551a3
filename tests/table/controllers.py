"""Setting up practice tables for a page, and waiting for their agents."""

import threading
from collections import Counter
from contextlib import contextmanager

from patience_agents.practice.opening import control, set_table
from patience_agents.practice.server import PageServer
from patience_gym import GAMES, Position

ACES = Position(["AC 4H", "AD 9H", "AH", ""], "AS 2C 3C 4C")
MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
SPIDER = "Spider2Suits-v0"


def spider(*piles, stock=""):
    """The cards that are not named lie in the last pile, face down under a queen of hearts."""
    piles = [*piles, *[""] * (9 - len(piles))]
    rest = Counter(GAMES[SPIDER].pack.names) - Counter(Position([*piles, "QH"], stock).cards)
    return Position([*piles, f"<{' '.join(rest.elements())}> QH"], stock)


def new_controller(game, agents=None, hints="greedy", options=None, played_by=None, saves_in=None, **start):
    return control(set_table(game, options, agents, hints, 0, False, start), agents, 0, False, played_by, saves_in)


def ask(controller, kind, **fields):
    """Send a message as a page would, and return the new state."""
    assert controller.receive({"type": kind, "version": controller.version, **fields}) is None
    return controller.state


def named(controller, name):
    """Return the first card with this name, as a page writes it."""
    return next(str(card) for card, own in controller._board.names.items() if own == name)


def drop(controller, name, place):
    """Drop the first card with this name on a place, and return the new state."""
    return ask(controller, "drop", card=named(controller, name), place=place)


def laid_out(state):
    """Return the wide layout that a page is sent."""
    return state["board"]["layouts"]["wide"]


def settled(controller):
    """Wait until the agents have done all their work, and return the state."""
    with controller.changed:
        assert controller.changed.wait_for(lambda: not controller.is_working, 300)
        return controller.state


@contextmanager
def served(controller):
    with PageServer(controller) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
