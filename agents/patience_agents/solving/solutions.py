"""`solve` and `solve_many`, and the `Solution` that they give."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from patience_agents.runtime.workers import Job, Workers
from patience_agents.solving.search import Budget, engine_at, engine_for_solving, search
from patience_agents.storage.files import FORMAT
from patience_gym import Position
from patience_gym.lowlevel import NAMES, Cards, GameConfig, Option, check_deals

Status = Literal["won", "lost", "unknown"]
SHARD_SECONDS = 1.0  # short enough that stopping loses little
LARGEST_SHARD = 5000
_WINS_ONLY = Option("wins_only", False, "")


@dataclass(frozen=True)
class Solution:
    """What the solver found for one start.

    Attributes:
        status: "won"; "lost", which is a proof; or "unknown", when the budget ran out.
        best_score, moves: The best line found. Its moves replay in the environment to the end of the game.
        ceiling: A score that no line can beat.
        deck, deal: The cards in dealing order, and the deal's number. Each is None if the start has none.
    """

    status: Status
    best_score: int
    ceiling: int
    moves: tuple[str, ...]
    deck: tuple[str, ...] | None = None
    deal: int | None = None

    @property
    def proven(self) -> bool:
        """Whether `best_score` is certainly the best."""
        return self.best_score == self.ceiling

    def as_json(self) -> dict[str, Any]:
        """Return the object that `solve --json` prints."""
        return {
            "format": FORMAT,
            "deal": self.deal,
            "deck": self.deck and " ".join(self.deck),
            "status": self.status,
            "best_score": self.best_score,
            "proven": self.proven,
            "ceiling": self.ceiling,
            "moves": list(self.moves),
        }


def solve(
    env_id: str | GameConfig,
    *,
    deal: int | None = None,
    deck: Cards | None = None,
    position: Position | None = None,
    env_options: Mapping[str, Any] | None = None,
    budget: Budget = Budget(),
    wins_only: bool = False,
) -> Solution:
    """Find the best play from one start, knowing every card.

    Args:
        env_id: The game.
        deal: The number of a deal. Give exactly one of `deal`, `deck` and `position`.
        deck: The cards in dealing order.
        position: A position set by hand.
        env_options: The game's options, as for `gym.make`.
        budget: What the search may use.
        wins_only: Whether to settle only if the game can be won, which is quicker. A lost game's `best_score` is then
            just that of some line.

    Returns:
        A `Solution`.
    """
    config = GameConfig.of(env_id, env_options)
    deck = None if deck is None else config.game.parse_deck(deck)
    starts = {"deal": deal, "deck": deck, "position": position}
    given = {name: value for name, value in starts.items() if value is not None}
    if len(given) != 1:
        raise ValueError("give exactly one of deal, deck and position")
    engine = engine_at(config, given)
    if deal is not None:
        deal = np.asarray(deal).item()
        deck = tuple(NAMES[face] for face in config.game.pack.faces[engine.records["deck"][0]].tolist())
    verdicts, lines = search(engine, budget, _WINS_ONLY.check(wins_only), by_hand=position is not None)
    return next(_solutions(engine.moves, verdicts, lines, [deck], [deal]))


def find_win(config: GameConfig, position: Position, budget: Budget) -> Solution:
    """Settle whether a position can be won. Unlike `solve`, it does not compile greedy to finish a lost game."""
    engine = engine_at(config, {"position": position})
    verdicts, lines = search(engine, budget, wins_only=True, by_hand=True, finish_lost=False)
    return next(_solutions(engine.moves, verdicts, lines, [None], [None]))


def solve_many(
    env_id: str | GameConfig,
    *,
    deals: Iterable[int] | None = None,
    decks: Iterable[Cards] | None = None,
    env_options: Mapping[str, Any] | None = None,
    budget: Budget = Budget(),
    wins_only: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> Iterator[Solution]:
    """Solve a stream of deals or of decks.

    Args:
        deals, decks: The deal numbers, or the decks. Give one of the two.
        workers: How many local processes to use. By default, one for each core.
        cluster: The address of a Dask scheduler to use instead.
        env_id, env_options, budget, wins_only: As in `solve`.

    Returns:
        An iterator of their solutions, in order.
    """
    config = GameConfig.of(env_id, env_options).only()
    pool = Workers(workers, cluster)
    wins_only = _WINS_ONLY.check(wins_only)
    starts: Any = decks if deals is None else deals
    if (deals is None) == (decks is None) or isinstance(decks, str) or not isinstance(starts, Iterable):
        raise ValueError("give either deals, such as range(1000), or decks, a list of decks")
    pack = config.game.pack
    waiting: Iterator[Any] = map(pack.number, map(config.game.parse_deck, starts)) if deals is None else iter(starts)
    finished: dict[int, Iterator[Solution]] = {}
    shard_size = 1  # This adapts, so that a shard takes about SHARD_SECONDS.

    def job(index: int, shard: list[Any]) -> Job:
        nonlocal shard_size
        starts = np.array(shard, np.uint8) if deals is None else check_deals(shard)
        solved = yield partial(_solve_shard, pool.sent(config), starts, budget, wins_only)
        dealt = map(tuple, np.array(NAMES, object)[pack.faces[solved.decks]].tolist())
        numbers = itertools.repeat(None) if deals is None else starts.tolist()
        finished[index] = _solutions(config.game.moves, solved.verdicts, solved.lines, dealt, numbers)
        in_time = int(SHARD_SECONDS * len(shard) / max(solved.seconds, 1e-6))
        shard_size = max(min(in_time, 4 * len(shard), LARGEST_SHARD), shard_size // 2, 1)

    def stream() -> Iterator[Solution]:
        shards = iter(lambda: list(itertools.islice(waiting, shard_size)), [])
        turn = 0
        with pool:
            for _ in pool.progress(itertools.starmap(job, enumerate(shards))):
                while turn in finished:
                    yield from finished.pop(turn)
                    turn += 1

    return stream()  # The arguments are checked at once, and the work starts with the first `next`.


class _SolvedShard(NamedTuple):
    """A worker's answer. Arrays are much quicker to send than solutions."""

    decks: np.ndarray
    verdicts: np.ndarray
    lines: np.ndarray
    seconds: float


def _solve_shard(config: GameConfig, starts: np.ndarray, budget: Budget, wins_only: bool) -> _SolvedShard:
    """Solve deal numbers, or decks given as rows of card codes."""
    began = time.perf_counter()
    engine = engine_for_solving(config, len(starts))
    slots = np.arange(len(starts))
    if starts.ndim == 1:
        engine.deal(slots, starts)
        decks = engine.records["deck"].copy()
    else:
        engine.deal_decks(slots, starts)
        decks = starts  # Laying out may have reordered the engine's.
    verdicts, lines = search(engine, budget, wins_only)
    return _SolvedShard(decks, verdicts, lines, time.perf_counter() - began)


def _solutions(
    move_names: tuple[str, ...], verdicts: np.ndarray, lines: np.ndarray, decks: Iterable[Any], deals: Iterable[Any]
) -> Iterator[Solution]:
    named_lines = np.array(move_names, object)[lines].tolist()
    for verdict, line, deck, deal in zip(verdicts.tolist(), named_lines, decks, deals, strict=False):
        score, ceiling, length, won, lost, _ = verdict
        status: Status = "unknown"
        if won or lost:
            status = "won" if won else "lost"
        yield Solution(status, score, ceiling, tuple(line[:length]), deck, deal)
