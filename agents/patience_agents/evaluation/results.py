"""Several agents on the same deals: paired differences, distance from the solver, and the files of it all."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.statistics import Estimate, mean, paired_proportions, proportion
from patience_agents.files import FORMAT, csv_text, replacing
from patience_agents.loading import BASELINES

Row = dict[str, Any]
GAME_COLUMNS = ("deal", "won", "score", "steps", "truncated", "illegal")


def result_rows(evaluations: Sequence[Evaluation], references: Sequence[Evaluation] = ()) -> list[Row]:
    """A row for each evaluation, set against greedy, random and the solver where they played the same game."""
    rows = []
    for evaluation in evaluations:
        peers = [peer for peer in (*evaluations, *references) if same_game(peer, evaluation)]
        row = evaluation.row()
        for baseline, prefix in (("greedy", ""), ("random", "random_")):
            for peer in [peer for peer in peers if is_baseline(peer, baseline)][:1]:
                wins, score = differences(evaluation, peer)
                row |= _named(f"{prefix}win_diff", wins) | _named(f"{prefix}score_diff", score)
        for bound in [peer.games for peer in peers if peer.sees_all_cards and not evaluation.sees_all_cards]:
            row |= _distance_from(bound, evaluation.games)
        rows.append(row)
    return rows


def same_game(first: Evaluation, second: Evaluation) -> bool:
    return (first.env, first.env_options) == (second.env, second.env_options)


def is_baseline(evaluation: Evaluation, baseline: str) -> bool:
    """By what it is, since a user may give any agent any name."""
    return type(evaluation.player) is BASELINES[baseline]


def differences(first: Evaluation, second: Evaluation) -> tuple[Estimate, Estimate]:
    """How far `first` is ahead on the same deals, in win rate and in mean score."""
    if first is second:
        return Estimate(0.0, 0.0, 0.0), Estimate(0.0, 0.0, 0.0)
    lead = first.games["score"].astype(np.int16) - second.games["score"]
    return paired_proportions(first.games["won"], second.games["won"]), mean(lead)


def _distance_from(bound: np.ndarray, games: np.ndarray) -> Row:
    """Deals that the solver left open widen the intervals, each in the direction that it could go."""
    wins, winnable = int(games["won"].sum()), bound["won"] | games["won"]
    surely, perhaps = (
        proportion(wins, int(winnable.sum())),
        proportion(wins, int((winnable | bound["unknown"]).sum())),
    )
    score = games["score"].astype(np.int16)
    least, most = mean(np.maximum(bound["score"], score) - score), mean(bound["ceiling"] - score)
    return _named("winnable_won", surely._replace(low=perhaps.low)) | _named(
        "score_gap", least._replace(high=most.high)
    )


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
