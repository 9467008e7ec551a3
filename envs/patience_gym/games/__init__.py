"""The games that come with the package, written as anyone's are."""

from patience_gym.games.aces import AcesUp, FiringSquad, Fortunes, RussianAces
from patience_gym.games.ascending import UpAndUp, UpAndUpWinnable
from patience_gym.games.refilling import KnottyNines, SweetSixteen, TrustyTwelve, UpAndUpStock

MAIN = AcesUp, UpAndUp, UpAndUpWinnable, UpAndUpStock  # those that `benchmark` plays by default
SHIPPED = *MAIN, Fortunes, RussianAces, FiringSquad, TrustyTwelve, KnottyNines, SweetSixteen
