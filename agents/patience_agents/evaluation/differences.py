"""Setting agents against each other on the same deals of one game. `Runs` are one agent's evaluations, one a seed."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from patience_agents.evaluation import seeds
from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.rows import DIFFERENCES, Row, as_entries, by_agent, scale_of
from patience_agents.evaluation.statistics import Estimate, mean, proportion
from patience_agents.players.names import BASELINES

Runs = Sequence[Evaluation]


class Difference(NamedTuple):
    """How far one agent is ahead of another on the same deals. Each figure has a `value`, a `low` and a `high`.

    Attributes:
        win_rate, mean_score: The paired differences, with their 95% intervals.
        chance: The chance that a training run of the one beats a training run of the other in the headline figure. It
            is None if neither has several seeds.
    """

    win_rate: Estimate
    mean_score: Estimate
    chance: Estimate | None


def difference(first: Runs, second: Runs) -> Difference:
    chance = None
    if len(first) > 1 or len(second) > 1:
        headline = first[0].config.game.headline
        chance = seeds.chance_of_beating(_figures(first, headline), _figures(second, headline))
    return Difference(lead(first, second, "win_rate"), lead(first, second, "mean_score"), chance)


def lead(first: Runs, second: Runs, figure: str) -> Estimate:
    """How far `first` is ahead. What the solver left open counts against it at one end, and for it at the other."""
    if first == second:
        return Estimate(0.0, 0.0, 0.0)
    ours = _figures(first, figure)
    theirs = _figures(second, figure)
    found = seeds.lead(ours, theirs)
    if first[0].is_bound:
        found = found._replace(high=seeds.lead(_figures(first, figure, at_best=True), theirs).high)
    if second[0].is_bound:
        found = found._replace(low=seeds.lead(ours, _figures(second, figure, at_best=True)).low)
    highest = first[0].highest(figure)
    return found.within(-highest, highest)


def _figures(runs: Runs, figure: str, at_best: bool = False) -> np.ndarray:
    return np.array([run.by_deal(figure, at_best) for run in runs])


def is_baseline(player: object, name: str) -> bool:
    """Whether this is our "greedy" or "random". Its type tells, since a user may give any agent any name."""
    return type(player) is BASELINES[name]


def result_rows(evaluations: Runs, references: Runs, baseline: str | None) -> list[Row]:
    """A row for each evaluation, with its differences from the baseline, from random and from the solver.

    The baseline is all the seeds of the agent with that name. By default it is greedy, which may be a reference.
    """

    def ours(name: str, played: Evaluation) -> Runs:
        return _alike([other for other in [*evaluations, *references] if is_baseline(other.player, name)], played)[:1]

    def baseline_for(played: Evaluation) -> Runs:
        if baseline is None:
            return ours("greedy", played)
        return _alike([other for other in evaluations if other.agent == baseline], played)

    rows = []
    for played in evaluations:
        row = played.row()
        if baseline is not None:
            row["baseline"] = baseline
        row |= _differences(played, baseline_for(played), prefix="")
        row |= _differences(played, ours("random", played), prefix="random_")
        for other in evaluations:
            if other.is_bound and not played.is_bound:
                row |= _distance_from_best(played, other.games)
        rows.append(row)

    rows_by_agent = by_agent(rows, rows)
    for label, runs in by_agent(rows, evaluations).items():
        if len(runs) > 1:
            summary = _across_seeds(runs, [] if runs[0].agent == baseline else baseline_for(runs[0]))
            for row in rows_by_agent[label]:
                row["across_seeds"] = summary
    return rows


def _alike(others: Runs, played: Evaluation) -> Runs:
    """Those that played with the same `avoid_loops` or, if none did, all of them."""
    return [other for other in others if other.avoid_loops == played.avoid_loops] or others


def _differences(played: Evaluation, others: Runs, prefix: str) -> Row:
    if not others:
        return {}
    if played in others:
        others = [played]
    return as_entries(**{prefix + name: lead([played], others, figure) for figure, name in DIFFERENCES.items()})


def _distance_from_best(played: Evaluation, solved: np.ndarray) -> Row:
    """Deals that the solver left open widen each interval in the direction that they could take it."""
    winnable = solved["won"] | played.games["won"]
    share = proportion(played.wins, int(winnable.sum()))
    least_share = proportion(played.wins, int(np.sum(winnable | solved["unknown"])))
    score = played.games["score"].astype(np.int16)
    gap = mean(np.maximum(solved["score"], score) - score)
    widest_gap = mean(solved["ceiling"] - score)
    return as_entries(
        winnable_won=share._replace(low=least_share.low),
        score_gap=gap._replace(high=widest_gap.high).within(0, played.highest("mean_score")),
    )


def _across_seeds(runs: Runs, baseline: Runs) -> Row:
    figure = runs[0].config.game.headline
    figures = _figures(runs, figure)
    middle, iqm = (found.within(0, runs[0].highest(figure)) for found in seeds.mean_and_iqm(figures))
    summary = {"seeds": len(runs), "figure": figure} | as_entries(mean=middle, iqm=iqm)
    if baseline:
        summary |= as_entries(beats_greedy=seeds.chance_of_beating(figures, _figures(baseline, figure)))
    return summary


def ranking(agents: Mapping[str, Runs]) -> list[str]:
    """The agents that do not see all cards, the best first. The score breaks a tie in wins."""

    def standing(name: str) -> list[float]:
        runs = agents[name]
        return [_figures(runs, figure).mean() for figure in (runs[0].config.game.headline, "mean_score")]

    return sorted((name for name, runs in agents.items() if not runs[0].sees_all_cards), key=standing, reverse=True)


def verdict(agents: Mapping[str, Runs]) -> str:
    """A sentence that says who leads, on how many deals, by how much, and whether the interval supports it."""
    ranked = ranking(agents)
    if not ranked:
        return "Every agent here sees all cards, so none is ranked."
    best, *others = ranked
    played = agents[best][0]
    figure = played.config.game.headline
    value = _figures(agents[best], figure).mean()
    deals = "1 deal" if played.deals == 1 else f"{played.deals:,} deals"
    result = f"wins {value:.2%} of {deals}" if figure == "win_rate" else f"scores {value:.2f} on average over {deals}"
    if not others:
        return f"{best} {result}, with no other agent to compare."
    *tied, last = (name for name in ranked if math.isclose(_figures(agents[name], figure).mean(), value))
    if tied:
        return f"{', '.join(tied)} and {last} tie: each {result}."

    def shown(amount: float) -> str:
        """Two decimal places, or as many more as it takes to show a first digit."""
        amount *= scale_of(figure)
        places = max(2, -math.floor(math.log10(abs(amount)))) if amount else 2
        return f"{amount:.{places}f}"

    ahead = lead(agents[best], agents[others[0]], figure)
    unit = " points" if figure == "win_rate" else ""
    statement = f"{best} {result}, {shown(ahead.value)}{unit} more than {others[0]}"
    if ahead.low is None:
        return f"{statement}, but one deal shows nothing."
    support = "supports that lead" if ahead.low > 0 else "includes zero, so the lead may be luck"
    return f"{statement}; the interval, {shown(ahead.low)} to {shown(ahead.high)}, {support}."
