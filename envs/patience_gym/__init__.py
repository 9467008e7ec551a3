"""Gymnasium environments for patience games. Importing this package registers their ids."""

from importlib.metadata import version

from patience_gym import wrappers
from patience_gym.cards import parse_cards, parse_deck
from patience_gym.engine.states import States
from patience_gym.game import GAMES, Game, register
from patience_gym.games import SHIPPED
from patience_gym.position import Position
from patience_gym.rules import Option, Rules, RulesError
from patience_gym.sampling import sample_legal
from patience_gym.simulator import Simulator, View

__all__ = [
    "GAMES",
    "Game",
    "Option",
    "Position",
    "Rules",
    "RulesError",
    "Simulator",
    "States",
    "View",
    "parse_cards",
    "parse_deck",
    "register",
    "sample_legal",
    "wrappers",
]
__version__ = version("patience-gym")

for _definition in SHIPPED:
    register(_definition)
