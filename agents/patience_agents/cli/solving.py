"""The command `solve`."""

import hashlib
import itertools
import json
import tempfile
import warnings
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.runtime.progress import notify, progress_bar, say


def solve(
    env: flags.Env,
    deals: Annotated[
        str | None,
        Option(metavar="FIRST:END", help="A range of deals, such as 7:8 for deal 7 or 0:1000 for the first thousand."),
    ] = None,
    deck: flags.Deck = None,
    decks: Annotated[
        Path | None, Option(metavar="FILE", help="A file with a deck on each line, a column headed 'deck', or JSON.")
    ] = None,
    pysol: flags.Pysol = None,
    board: flags.Board = None,
    options: flags.Set = None,
    as_json: flags.Json = False,
    wins_only: Annotated[
        bool,
        Option(
            "--wins-only", help="Ask only whether each game can be won, and not for its best score. This is quicker."
        ),
    ] = False,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the solutions in this folder too, for --resume.")
    ] = None,
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
) -> None:
    """Find the best play, knowing every card.

    Give one of --deals, --deck, --decks, --pysol and --board. Each answer is "won", "lost", which is a proof, or
    "unknown", which means that the budget of --nodes ran out.
    """
    from patience_agents.solving.boards import dealt_position, format_board
    from patience_agents.solving.journal import open_journal
    from patience_agents.solving.summary import Summary, describe
    from patience_gym.lowlevel import GameConfig

    if len(flags.given(deals=deals, deck=deck, decks=decks, pysol=pysol, board=board)) != 1:
        raise ValueError("give exactly one of --deals, --deck, --decks, --pysol and --board")
    if (resume or overwrite) and out is None:
        raise ValueError("--resume and --overwrite need the --out folder of the earlier command")
    config = GameConfig.of(env, flags.read_assignments(options)).only()
    budget = flags.read_budget(nodes, megabytes)
    summary = Summary(None if wins_only else config.behaviour.highest_score)

    def report(solution: dict[str, Any], is_alone: bool) -> None:
        summary.add(solution)
        say(json.dumps(solution) if as_json else describe(solution, summary.solved, is_alone, wins_only))
        # Programs deal in different orders, so show what a deck from elsewhere has become.
        is_in_words = is_alone and not as_json
        if summary.solved == 1 and (is_in_words or (deals is None and board is None)):
            layout = format_board(position or dealt_position(config, solution["deck"]), config)
            if is_in_words:
                say(f"layout:\n{layout}")
            else:
                notify(f"layout of deck 1:\n{layout}")

    position = None
    if board is not None:
        if out is not None:
            raise ValueError("--out keeps the solutions of deals and decks; for a board, save what --json prints")
        position = patience_agents.read_board(board, config)
        report(patience_agents.solve(config, position=position, budget=budget, wins_only=wins_only).as_json(), True)
        return

    with ExitStack() as stack:
        starts = _read_starts(stack, config.game, deals, deck, decks, pysol)
        is_alone = starts.size == 1
        if is_alone and cluster is None and workers is None:
            workers = 1
        solve_many: Any = partial(
            patience_agents.solve_many, config, budget=budget, wins_only=wins_only, workers=workers, cluster=cluster
        )
        solve_many(deals=())  # This starts nothing, but checks the flags before the folder is touched.

        journal = None
        if out is not None:
            request: dict[str, Any] = {"env": config.game.id, "env_options": config.rule_options}
            request |= {starts.kind: starts.identity, **asdict(budget)}
            if wins_only:
                request["wins_only"] = True
            journal = stack.enter_context(open_journal(out, config, request, resume, overwrite))
            for solution in journal.replay(starts.read()):
                report(solution, is_alone)
            if resume:
                notify(f"resuming after {summary.solved:,} {starts.kind}")

        bar = stack.enter_context(progress_bar("solving", starts.size, f" {starts.kind}", not is_alone, summary.solved))
        kept = journal.out_of_turn if journal else {}
        in_turn, ahead = itertools.tee(itertools.islice(starts.read(), summary.solved, None))
        unsolved = (start for start in ahead if start not in kept)
        fresh = stack.enter_context(closing(solve_many(**{starts.kind: unsolved})))
        for start in in_turn:
            solution = kept.get(start) or next(fresh).as_json()
            if journal:
                journal.add(solution)
            report(solution, is_alone)
            bar.update()
    if not is_alone:
        show = notify if as_json else say
        show(summary.in_words(starts.kind))


class _Starts(NamedTuple):
    kind: str  # "deals" or "decks"
    size: int
    identity: str  # by which --resume knows them
    read: Callable[[], Iterable[Any]]  # from the first one


def _read_starts(
    stack: ExitStack, game: Any, deals: str | None, deck: str | None, decks: Any, pysol: str | None
) -> _Starts:
    """Decks are all checked and copied to a temporary file before any is solved, so that a bad line costs no time."""
    import numpy as np

    from patience_agents.storage.files import naming

    if deals is not None:
        numbers = flags.read_deal_range(deals)
        return _Starts("deals", len(numbers), f"{numbers.start}:{numbers.stop}", lambda: numbers)
    if pysol is not None:
        given_decks: Iterable[tuple[str, ...]] = [patience_agents.pysol_deck(pysol, game)]
    elif deck is not None:
        given_decks = [game.parse_deck(deck)]
    else:
        given_decks = patience_agents.read_decks(decks, game)

    stack.enter_context(naming(tempfile.gettempdir()))
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (the stack closes it)
    hashes = array("q")
    digest = hashlib.sha256()
    for cards in given_decks:
        line = " ".join(cards).encode() + b"\n"
        copy.write(line)
        digest.update(line)
        hashes.append(hash(line))
    if repeats := len(hashes) - len(np.unique(hashes)):
        warnings.warn(
            f"{repeats:,} of the {len(hashes):,} decks repeat an earlier one, so the intervals are too narrow",
            stacklevel=2,
        )

    def read() -> Iterator[str]:
        copy.seek(0)
        return (line.decode().rstrip() for line in copy)

    return _Starts("decks", len(hashes), digest.hexdigest(), read)
