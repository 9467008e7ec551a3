"""Gymnasium environments for patience games. Importing this package registers their ids."""

from importlib.metadata import version

from patience_gym.cards import parse_cards, parse_deck
from patience_gym.game import GAMES, Game, register
from patience_gym.position import Position
from patience_gym.sampling import sample_legal

__all__ = ["GAMES", "Game", "Position", "parse_cards", "parse_deck", "register", "sample_legal"]
__version__ = version("patience-gym")

register(Game("AcesUp-v0", "Aces Up", "patience_gym.games.aces_up"))
register(Game("UpAndUp-v0", "Up and Up", "patience_gym.games.up_and_up", headline="mean_score"))
register(Game("UpAndUpWinnable-v0", "Up and Up on winnable deals", "patience_gym.games.up_and_up_winnable"))
register(Game("UpAndUpStock-v0", "Up and Up with a stock", "patience_gym.games.up_and_up_stock"))
