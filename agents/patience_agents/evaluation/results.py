"""Several agents on the same deals: paired differences, distance from the solver, and the files of it all."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from patience_agents.evaluation import seeds
from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.statistics import Estimate, mean, paired_proportions, proportion
from patience_agents.evaluation.tables import by_algorithm
from patience_agents.players.names import BASELINES
from patience_agents.storage.files import FORMAT, csv_text, replacing

Row = dict[str, Any]
GAME_COLUMNS = ("deal", "won", "score", "steps", "truncated", "illegal")


def result_rows(
    evaluations: Sequence[Evaluation], references: Sequence[Evaluation] = (), baseline: str | None = None
) -> list[Row]:
    """A row for each evaluation, set against the baseline, random and the solver where they played the same game.

    The baseline is greedy, or else all the seeds of the agent with that name.
    """
    rows = []

    def find(evaluation: Evaluation, is_wanted: Callable[[Evaluation], bool]) -> list[Evaluation]:
        """Those that played its game and, if there is a choice, did so with its own `avoid_loops`."""
        found = [peer for peer in (*evaluations, *references) if same_game(peer, evaluation) and is_wanted(peer)]
        return [peer for peer in found if peer.avoid_loops == evaluation.avoid_loops] or found

    def baseline_of(evaluation: Evaluation) -> list[Evaluation]:
        if baseline is not None:
            return find(evaluation, lambda peer: peer.agent == baseline and peer not in references)
        return find(evaluation, lambda peer: is_baseline(peer, "greedy"))[:1]

    for evaluation in evaluations:
        row = evaluation.row() | ({} if baseline is None else {"baseline": baseline})
        randoms = find(evaluation, lambda peer: is_baseline(peer, "random"))[:1]
        for others, prefix in ((baseline_of(evaluation), ""), (randoms, "random_")):
            if others:
                wins, score, _ = difference([evaluation], [evaluation] if evaluation in others else others)
                row |= _named(f"{prefix}win_diff", wins) | _named(f"{prefix}score_diff", score)
        if not evaluation.is_bound:
            for bound in find(evaluation, lambda peer: peer.is_bound):
                row |= _distance_from(bound.games, evaluation)
        rows.append(row)
    for runs in by_algorithm(rows).values():
        if len(runs) > 1:
            own = [evaluations[index] for index in runs]
            summary = _across_seeds(own, [] if own[0].agent == baseline else baseline_of(own[0]))
            for index in runs:
                rows[index]["across_seeds"] = summary
    return rows


class Difference(NamedTuple):
    """How far one agent is ahead of another on the same deals, each figure with its 95% interval."""

    win_rate: Estimate
    mean_score: Estimate
    chance: Estimate | None  # that a run of it beats a run of the other in the headline figure, if either has seeds


def difference(first: Sequence[Evaluation], second: Sequence[Evaluation]) -> Difference:
    """Each side has an evaluation for each of its seeds."""
    if len(first) == len(second) == 1:
        return Difference(*differences(first[0], second[0]), None)
    lowest, highest = first[0].score_range

    def lead(figure: str, most: int) -> Estimate:
        found = seeds.lead(_figures(first, figure), _figures(second, figure))
        if first[0].is_bound or second[0].is_bound:  # what the solver left open counts both ways
            low = seeds.lead(_figures(first, figure), _figures(second, figure, at_best=True)).low
            found = Estimate(found.value, low, seeds.lead(_figures(first, figure, True), _figures(second, figure)).high)
        return found.within(-most, most)

    headline = first[0].config.game.headline
    chance = seeds.chance_of_beating(_figures(first, headline), _figures(second, headline))
    return Difference(lead("win_rate", 1), lead("mean_score", highest - lowest), chance)


def _figures(runs: Sequence[Evaluation], figure: str, at_best: bool = False) -> np.ndarray:
    sides = [run.at_best if at_best else (run.games["won"], run.games["score"]) for run in runs]
    return np.array([side[figure == "mean_score"] for side in sides])


def _across_seeds(runs: Sequence[Evaluation], greedy: Sequence[Evaluation]) -> Row:
    figure = runs[0].config.game.headline
    possible = (0, 1) if figure == "win_rate" else runs[0].score_range
    middle, iqm = (found.within(*possible) for found in seeds.mean_and_iqm(_figures(runs, figure)))
    summary = {"seeds": len(runs), "figure": figure} | _named("mean", middle) | _named("iqm", iqm)
    if greedy:
        summary |= _named("beats_greedy", seeds.chance_of_beating(_figures(runs, figure), _figures(greedy, figure)))
    return summary


def same_game(first: Evaluation, second: Evaluation) -> bool:
    return (first.env, first.env_options) == (second.env, second.env_options)


def is_baseline(evaluation: Evaluation, baseline: str) -> bool:
    """By what it is, since a user may give any agent any name."""
    return type(evaluation.player) is BASELINES[baseline]


def differences(first: Evaluation, second: Evaluation) -> tuple[Estimate, Estimate]:
    """How far `first` is ahead on the same deals, in win rate and in mean score.

    What the solver left open counts against it at one end of each interval, and for it at the other.
    """
    if first is second:
        return Estimate(0.0, 0.0, 0.0), Estimate(0.0, 0.0, 0.0)
    lowest, highest = first.score_range

    def lead(ours: tuple[np.ndarray, np.ndarray], theirs: tuple[np.ndarray, np.ndarray]) -> tuple[Estimate, Estimate]:
        score = mean(ours[1].astype(np.int16) - theirs[1]).within(lowest - highest, highest - lowest)
        return paired_proportions(ours[0], theirs[0]), score

    ours, theirs = ((side.games["won"], side.games["score"]) for side in (first, second))
    found = lead(ours, theirs)
    if not (first.is_bound or second.is_bound):
        return found
    wins, score = (
        Estimate(middle.value, least.low, most.high)
        for middle, least, most in zip(found, lead(ours, second.at_best), lead(first.at_best, theirs), strict=True)
    )
    return wins, score


def _distance_from(bound: np.ndarray, evaluation: Evaluation) -> Row:
    """Deals that the solver left open widen the intervals, each in the direction that it could go."""
    games, (lowest, highest) = evaluation.games, evaluation.score_range
    wins, winnable = int(games["won"].sum()), bound["won"] | games["won"]
    surely, perhaps = (
        proportion(wins, int(winnable.sum())),
        proportion(wins, int((winnable | bound["unknown"]).sum())),
    )
    score = games["score"].astype(np.int16)
    least, most = mean(np.maximum(bound["score"], score) - score), mean(bound["ceiling"] - score)
    gap = least._replace(high=most.high).within(0, highest - lowest)
    return _named("winnable_won", surely._replace(low=perhaps.low)) | _named("score_gap", gap)


def _named(name: str, estimate: Estimate) -> Row:
    return {name: estimate.value, f"{name}_ci_low": estimate.low, f"{name}_ci_high": estimate.high}


def write_games(path: Path, evaluations: Sequence[Evaluation]) -> None:
    """games.csv, written a piece at a time so that a million deals take little memory."""
    with replacing(path) as file:
        file.write(csv_text([("format", "env", "env_options", "agent", "seed", *GAME_COLUMNS)]).encode())
        for evaluation in evaluations:
            options = " ".join(f"{name}={value}" for name, value in evaluation.env_options.items())
            labels = csv_text([(FORMAT, evaluation.env, options, evaluation.agent, evaluation.seed)])[:-1]
            line = labels.replace("%", "%%") + ",%d" * len(GAME_COLUMNS) + "\n"
            for start in range(0, evaluation.deals, 65536):
                records = evaluation.games[list(GAME_COLUMNS)][start : start + 65536].tolist()
                file.write("".join(line % record for record in records).encode())
