"""Gymnasium environments for patience games. Importing this package registers their ids."""

from importlib.metadata import version

from patience_gym import moved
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
]
__version__ = version("patience-gym")
__getattr__ = moved.forward(
    __name__,
    {name: f"jit.{name}" for name in ("bits", "compiler")}
    | {name: f"engine.{name}" for name in ("kernels", "observation", "starts", "threads")}
    | {"chance": "rules.chance", "table": "rules.record"}
    | {f"games.{name}": f"tuned.{name}" for name in ("aces_up", "building")}
    | {f"games.up_and_up{name}": f"tuned.up_and_up{name}" for name in ("", "_stock", "_winnable")},
)

for _definition in SHIPPED:
    register(_definition)
