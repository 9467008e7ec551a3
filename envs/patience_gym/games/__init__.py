"""The games that come with the package, written as anyone's are."""

from patience_gym.games.aces import AcesUp, FiringSquad, Fortunes, RussianAces
from patience_gym.games.ascending import UpAndUp, UpAndUpWinnable
from patience_gym.games.builders import Building as Building
from patience_gym.games.builders import FreeCell, Klondike, KlondikeDraw1, Yukon
from patience_gym.games.clearing import Clearing as Clearing
from patience_gym.games.clearing import Golf, Pyramid, TriPeaks
from patience_gym.games.refilling import KnottyNines, SweetSixteen, TrustyTwelve, UpAndUpStock
from patience_gym.games.spider import Spider, Spider1Suit, Spider2Suits

MAIN = AcesUp, UpAndUp, UpAndUpWinnable, UpAndUpStock  # those that `benchmark` plays by default
RELATIVES = Fortunes, RussianAces, FiringSquad, TrustyTwelve, KnottyNines, SweetSixteen
CLASSICS = Klondike, KlondikeDraw1, FreeCell, Yukon, Golf, TriPeaks, Pyramid
SPIDERS = Spider1Suit, Spider2Suits, Spider
SHIPPED = *MAIN, *RELATIVES, *CLASSICS, *SPIDERS
