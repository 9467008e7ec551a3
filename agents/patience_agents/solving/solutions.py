"""`solve` and `solve_many`."""

import itertools
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from patience_agents.runtime.workers import Job, Workers
from patience_agents.solving.search import Budget, engine_for_solving, search
from patience_agents.storage.files import FORMAT
from patience_gym import Position, parse_deck
from patience_gym.lowlevel import CODES, NAMES, Cards, GameConfig, Option, check_deals, read_start

Status = Literal["won", "lost", "unknown"]
SHARD_SECONDS = 1.0  # short enough that stopping loses little
LARGEST_SHARD = 5000
_WINS_ONLY = Option("wins_only", False, "")


@dataclass(frozen=True)
class Solution:
    """`moves` play the game to its end with `best_score`. No line scores more than `ceiling`."""

    status: Status
    best_score: int
    ceiling: int
    moves: tuple[str, ...]
    deck: tuple[str, ...] | None = None  # None when a position was solved
    deal: int | None = None

    @property
    def proven(self) -> bool:
        """Whether `best_score` is certainly the best."""
        return self.best_score == self.ceiling

    def as_json(self) -> dict[str, Any]:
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
    """Find the best play for one deal, deck or position, knowing every card.

    `wins_only` is quicker: it settles whether the game can be won, but not the best score of a lost one.
    """
    deck = None if deck is None else parse_deck(deck)
    starts = {"deal": deal, "deck": deck, "position": position}
    given = {name: value for name, value in starts.items() if value is not None}
    if len(given) != 1:
        raise ValueError("give exactly one of deal, deck and position")
    engine = engine_for_solving(GameConfig.of(env_id, env_options), 1)
    engine.start(np.arange(1), read_start(engine.game, given, 1, engine.rule_options))
    decks = (
        None if position is not None else np.array([engine.records["deck"][0] if deck is None else _deck_codes(deck)])
    )
    numbers = None if deal is None else np.array([deal])
    found = search(engine, budget, _WINS_ONLY.check(wins_only), by_hand=position is not None)
    return next(_solutions(engine.moves, numbers, decks, *_compact(*found)))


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
    """Solve a stream of deal numbers or of decks on all cores, yielding solutions in order."""
    config = GameConfig.of(env_id, env_options).only()
    pool, wins_only = Workers(workers, cluster), _WINS_ONLY.check(wins_only)
    starts: Any = decks if deals is None else deals
    if (deals is None) == (decks is None) or isinstance(decks, str) or not isinstance(starts, Iterable):
        raise ValueError("give either deals, such as range(1000), or decks, a list of decks")
    source: Iterator[Any] = map(_deck_codes, starts) if deals is None else iter(starts)
    finished: dict[int, Iterator[Solution]] = {}
    shard_size = 1

    def job(index: int, shard: list[Any]) -> Job:
        nonlocal shard_size
        starts = check_deals(shard) if deals is not None else np.array(shard, np.uint8)
        seconds, *results = yield partial(_solve_shard, pool.sent(config), starts, budget, wins_only)
        finished[index] = _solutions(config.game.moves, starts if deals is not None else None, *results)
        in_time = int(SHARD_SECONDS * len(shard) / max(seconds, 1e-6))
        shard_size = max(min(in_time, 4 * len(shard), LARGEST_SHARD), shard_size // 2, 1)

    def stream() -> Iterator[Solution]:
        shards = iter(lambda: list(itertools.islice(source, shard_size)), [])
        turn = 0
        with pool:
            for _ in pool.progress(itertools.starmap(job, enumerate(shards))):
                while turn in finished:
                    yield from finished.pop(turn)
                    turn += 1

    return stream()


def _deck_codes(deck: Cards) -> list[int]:
    return [CODES[name] for name in parse_deck(deck)]


def _solve_shard(config: GameConfig, starts: np.ndarray, budget: Budget, wins_only: bool) -> tuple[Any, ...]:
    """Solve deal numbers, or rows of card codes. Return the time taken, the decks, the verdicts and the moves."""
    began, engine, slots = time.perf_counter(), engine_for_solving(config, len(starts)), np.arange(len(starts))
    if starts.ndim == 1:
        engine.deal(slots, starts)
    else:
        engine.deal_decks(slots, starts)
    decks = engine.records["deck"].copy() if starts.ndim == 1 else starts  # laying out may reorder the engine's
    verdicts, moves = _compact(*search(engine, budget, wins_only))
    return time.perf_counter() - began, decks, verdicts, moves


def _compact(verdicts: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return verdicts, lines[:, : verdicts["length"].max()].copy()


def _solutions(
    names: tuple[str, ...], deals: np.ndarray | None, decks: np.ndarray | None, verdicts: np.ndarray, lines: np.ndarray
) -> Iterator[Solution]:
    spelled = np.array(names, object)[lines].tolist()
    dealt = itertools.repeat(None) if decks is None else map(tuple, np.array(NAMES, object)[decks].tolist())
    numbers = itertools.repeat(None) if deals is None else deals.tolist()
    for (score, ceiling, length, won, lost, _), line, deck, deal in zip(
        verdicts.tolist(), spelled, dealt, numbers, strict=False
    ):
        status: Status = "won" if won else "lost" if lost else "unknown"
        yield Solution(status, score, ceiling, tuple(line[:length]), deck, deal)
