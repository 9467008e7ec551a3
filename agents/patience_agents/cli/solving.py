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
from typing import IO, Annotated, Any

import typer

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.cli.arguments import given, read_assignments, read_budget, read_deal_range
from patience_agents.runtime.progress import notify, progress_bar, say


def solve(
    env: flags.Env,
    deals: Annotated[str | None, typer.Option(metavar="FIRST:END", help="Numbered deals, such as 0:1000.")] = None,
    deck: Annotated[str | None, typer.Option(help='One deck in dealing order, such as "QD KD ...".')] = None,
    decks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A deck on each line, or in a 'deck' column.")
    ] = None,
    pysol: Annotated[str | None, typer.Option(metavar="N", help="PySolFC's game N, such as 123456 or ms24.")] = None,
    options: flags.Set = None,
    as_json: flags.Json = False,
    wins_only: Annotated[
        bool, typer.Option("--wins-only", help="Ask only whether each deck can be won, which is quicker.")
    ] = False,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the solutions here too, for --resume.")] = None,
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    board: flags.Board = None,
) -> None:
    """Find the best play with every card known. "lost" is a proof; "unknown" means the budget ran out."""
    from patience_agents.solving.boards import dealt_position, format_board
    from patience_agents.solving.journal import open_journal
    from patience_agents.solving.summary import Summary, describe
    from patience_agents.storage.files import naming
    from patience_gym import parse_deck
    from patience_gym.lowlevel import GameConfig

    if len(given(deals=deals, deck=deck, decks=decks, pysol=pysol, board=board)) != 1:
        raise ValueError("give exactly one of --deals, --deck, --decks, --pysol and --board")
    if resume and out is None:
        raise ValueError("--resume needs the --out folder of the earlier run")
    config, budget = GameConfig.of(env, read_assignments(options)).only(), read_budget(nodes, megabytes)
    if board is not None:
        if out is not None:
            raise ValueError("--out keeps the solutions of deals and decks; for a board, save what --json prints")
        position = patience_agents.read_board(board, config)
        found = patience_agents.solve(config, position=position, budget=budget, wins_only=wins_only).as_json()
        say(json.dumps(found) if as_json else describe(found, 1, True, wins_only))
        if not as_json:
            say(f"layout:\n{format_board(position, config)}")
        return
    summary = Summary(None if wins_only else (0, config.behaviour.highest_score))

    with ExitStack() as stack:
        starts: Callable[[], Iterable[Any]]
        if deals is not None:
            numbers = read_deal_range(deals)
            kind, count, identity, starts = "deals", len(numbers), f"{numbers.start}:{numbers.stop}", numbers.__iter__
        else:
            single = (
                patience_agents.pysol_deck(pysol) if pysol is not None else None if deck is None else parse_deck(deck)
            )
            stack.enter_context(naming(tempfile.gettempdir()))
            spool = stack.enter_context(tempfile.TemporaryFile())
            count, identity = _spool([single] if single else patience_agents.read_decks(decks or ""), spool)
            kind, starts = "decks", partial(_unspool, spool)
        if count == 1 and cluster is None and workers is None:
            workers = 1

        def report(record: dict[str, Any], line: str) -> None:
            summary.add(record)
            say(line if as_json else describe(record, summary.decks, count == 1, wins_only))
            # Programs deal in different orders, so show what a deck from elsewhere has become.
            if summary.decks == 1 and (kind == "decks" or (count == 1 and not as_json)):
                layout = format_board(dealt_position(config, record["deck"]), config)
                if count == 1 and not as_json:
                    say(f"layout:\n{layout}")
                else:
                    notify(f"layout of deck 1:\n{layout}")

        def solutions(wanted: Iterable[Any]) -> Iterator[patience_agents.Solution]:
            remaining: dict[str, Any] = {kind: wanted}
            return patience_agents.solve_many(
                config,
                budget=budget,
                wins_only=wins_only,
                workers=workers,
                cluster=cluster,
                **remaining,
            )

        solutions(())  # checks the flags, and starts nothing, before the folder is touched
        journal = None
        if out is not None:
            request = {"env": config.game.id, "env_options": config.rule_options, kind: identity, **asdict(budget)}
            request |= {"wins_only": True} if wins_only else {}
            journal = stack.enter_context(open_journal(out, config, request, resume, overwrite))
            for record in journal.replay(starts()):
                report(record, json.dumps(record))
            if resume:
                notify(f"resuming from deck {summary.decks}")
        bar = stack.enter_context(progress_bar("solving", count, " decks", count > 1, summary.decks))
        kept = journal.out_of_turn if journal else {}
        unsolved: Iterator[Any] = itertools.islice(starts(), summary.decks, None)
        in_turn, ahead = itertools.tee(unsolved)
        fresh = solutions(start for start in ahead if start not in kept)
        stack.enter_context(closing(fresh))  # type: ignore[type-var]
        for start in in_turn:
            record = kept.get(start) or next(fresh).as_json()
            line = json.dumps(record) if as_json or journal else ""
            if journal:
                journal.add(line)
            report(record, line)
            bar.update()
    if count > 1:
        (notify if as_json else say)(str(summary))


def _spool(decks: Iterable[tuple[str, ...]], spool: IO[bytes]) -> tuple[int, str]:
    """Check and copy every deck before any is solved, so that a bad line costs no time. Return count and digest."""
    import numpy as np

    hashes, digest = array("q"), hashlib.sha256()
    for deck in decks:
        line = " ".join(deck).encode() + b"\n"
        spool.write(line)
        digest.update(line)
        hashes.append(hash(line))
    if repeats := len(hashes) - len(np.unique(hashes)):
        warnings.warn(
            f"{repeats:,} of the {len(hashes):,} decks repeat an earlier one, so the intervals are too narrow",
            stacklevel=2,
        )
    return len(hashes), digest.hexdigest()


def _unspool(spool: IO[bytes]) -> Iterator[str]:
    spool.seek(0)
    return (line.decode().rstrip() for line in spool)
