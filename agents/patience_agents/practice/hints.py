"""A hint: a move, what it does, and what an agent that sees only the table expects of it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from patience_agents.features.counts import count_unseen
from patience_agents.loading import load_agent
from patience_agents.players.agent import Agent, Decision
from patience_agents.players.arena import play_deals
from patience_agents.players.baselines import GreedyAgent
from patience_agents.players.by_hand import ByHandAgent
from patience_agents.players.following import Follower, Start
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.rollout import RolloutAgent
from patience_agents.players.search import SearchAgent
from patience_agents.reports.board import Board
from patience_agents.search.beam import LineEnds
from patience_agents.search.outcomes import CHANCE_OF_WINNING
from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import find_win
from patience_gym import Position, Simulator, States
from patience_gym.lowlevel import GameConfig, begin_all, has_unseen

SAMPLES = 64  # guesses at the unseen cards
SOLVERS_BUDGET = Budget(nodes=300_000, megabytes=32)  # a fraction of a second
LAST_BEAM = 256  # of the search for any progress, which comes before a hint to resign
MOVES_SHOWN = 3  # of a plan
SURE_WIN = 0.9999  # a chance of winning


class Advice(NamedTuple):
    move: str | None  # None if there is no hint, and then the reason says why
    reason: str


class Outlook(NamedTuple):
    """What an agent expects of its move."""

    text: str
    is_a_sure_win: bool = False


class Hinter:
    """Gives the hints of one table. Its agent follows the game, and so keeps its plan from one hint to the next."""

    def __init__(self, config: GameConfig) -> None:
        self.config = config
        self._simulator = Simulator(config.game, observation="compact", **config.rule_options)
        self._adviser: Any = None
        self._follower: Follower | None = None
        self._prepared: dict[Position, Advice] = {}  # along a line that a search has found

    def advise(self, start: Start, moves: Sequence[str], adviser: Any = None) -> Advice:
        """Return the hint after these moves from a start.

        `adviser` is any agent, or None for ours. Where ours sees no win or would resign, a wider search helps it.
        """
        if self._follower is None or adviser is not self._adviser:
            self._follower = Follower(default_adviser(self.config) if adviser is None else adviser, self.config)
            self._adviser = adviser
            self._prepared = {}
        follower = self._follower

        state = begin_all(self.config.game, self.config.rule_options, list(start.values()))
        for played in moves:
            state = self._after(state, played)
        (position,) = state.positions
        if position in self._prepared:
            return self._prepared[position]

        try:
            answer = follower.answer(start, moves)
        except ValueError as error:
            return Advice(None, f"No hint: {error}")
        move = self.config.game.moves[answer.action]
        if not answer.legal[0, answer.action]:
            return Advice(None, "No hint: the agent chose a move that is not legal.")

        agent = follower.player.agent
        if isinstance(answer.workings, Decision) and isinstance(agent, PlannerAgent | SearchAgent):
            outlook = self._planners_outlook(agent, state, answer.workings)
        elif isinstance(answer.workings, Decision) and _is_planner_by_hand(agent):
            outlook = _dealers_outlook(agent, Board(self.config, position), answer.workings)
        elif isinstance(answer.workings, Decision) and isinstance(agent, RolloutAgent):
            outlook = _rollouts_outlook(agent, Board(self.config, position), answer.workings)
        else:
            outlook = self._measured_outlook(follower.agent, state, answer.action)

        if adviser is None and not outlook.is_a_sure_win:
            self._look_for_a_win(state)
        if adviser is None and move == "resign" and position not in self._prepared:
            self._look_for_progress(state)
        sight = "It sees the unseen cards, but" if follower.sees_all_cards else "It sees only what you see, so"
        own = self._advice(position, move, f"{outlook.text} {sight} this is no promise.")
        return self._prepared.get(position, own)

    def _after(self, state: States, move: str) -> States:
        return self._simulator.step(state, [self.config.game.moves.index(move)])[0]

    def _advice(self, position: Position, move: str, outlook: str) -> Advice:
        board = Board(self.config, position)
        return Advice(move, f"{board.effects(board.action(move))} {outlook}".lstrip())

    def _look_for_a_win(self, state: States) -> None:
        """Ask the solver, but only if it would know no more than the player does."""
        if has_unseen(self.config.game.rules, self._simulator.observe(state)):
            return
        solution = find_win(self.config, state.positions[0], SOLVERS_BUDGET)
        if solution.status == "won":
            self._prepare(state, solution.moves, "No card is unseen, and the solver", "wins")

    def _look_for_progress(self, state: States) -> None:
        """Search widely, since an agent may miss a way on that is long or takes a card back from a foundation."""
        searcher = SearchAgent(
            self.config.game, self.config.rule_options, value=_progress, beam=LAST_BEAM, observation="compact"
        )
        found = searcher.plan(self._simulator.observe(state), state._masks)
        (end,) = found.nodes
        if end["draws"] or end["score"] > state.scores[0]:
            line = [self.config.game.moves[action] for action in found.lines[0, : end["steps"]]]
            result = "turns up a card" if end["draws"] else f"ends with a score of {end['score']}"
            self._prepare(state, line, "A search for any way on", result)

    def _prepare(self, state: States, line: Sequence[str], finder: str, result: str) -> None:
        """Keep a hint for each move of a line, since a fresh search at each move could go round in circles."""
        self._prepared = {}
        labels = self._labels(state, line)
        for index, move in enumerate(line):
            (position,) = state.positions
            self._prepared[position] = self._advice(position, move, f"{finder} {_sequel(labels[index + 1 :])}{result}.")
            state = self._after(state, move)

    def _labels(self, state: States, line: Sequence[str]) -> list[str]:
        """Return the moves of a line in words, as far as the first that turns up a card, which the next might name."""
        labels = []
        unseen = Board(self.config, state.positions[0]).unseen
        for move in line:
            board = Board(self.config, state.positions[0])
            if board.unseen < unseen:
                break
            labels.append(board.label(board.action(move)))
            state = self._after(state, move)
        return labels

    def _planners_outlook(self, agent: PlannerAgent | SearchAgent, state: States, decision: Decision) -> Outlook:
        (memory,) = decision.memory
        plan = [agent.game.moves[action] for action in memory["moves"][memory["played"] - 1 : memory["length"]]]
        labels = self._labels(state, plan)
        for move in plan:
            state = self._after(state, move)
        observations = np.concatenate([decision.compact, self._simulator.observe(state)])
        unseen_before, unseen_after = count_unseen(agent.game, observations)
        is_certain = unseen_before == unseen_after
        reaches_the_end = agent.evaluator.beam > 0 if isinstance(agent, PlannerAgent) else state.terminated[0]

        (value,) = agent.values_of(decision)
        if is_certain and reaches_the_end:
            verdict = f"sees a way to a score of {state.scores[0]}"
        else:
            verdict = _estimate(agent, value)
        return Outlook(f"The planner {_sequel(labels[1:])}{verdict}.", bool(is_certain and state.won[0]))

    def _measured_outlook(self, agent: Any, state: States, action: int) -> Outlook:
        """Measure an agent that gives no estimate by letting it play the game out."""
        compact = self._simulator.observe(state)
        guesses = SAMPLES if has_unseen(self.config.game.rules, compact) else 1
        starts = self._simulator.from_observations(np.tile(compact, (guesses, 1)), seed=0)
        starts = self._simulator.step(starts, np.full(guesses, action))[0]
        config = self.config.with_options(avoid_loops=True)
        played = play_deals(agent, config, np.arange(guesses, dtype=np.uint64), starts=starts)
        if guesses == 1:
            ending = "wins" if played["won"][0] else "ends"
            return Outlook(f"Played out by this agent, it {ending} with a score of {played['score'][0]}.")
        return Outlook(
            f"Played out by this agent on {guesses} guesses at the unseen cards, it wins {played['won'].sum()} "
            f"of them, and ends with a score of {played['score'].mean():.1f}."
        )


def default_adviser(config: GameConfig) -> Agent:
    """Return the planner or, where none ships for the game with these options, `rollout`."""
    try:
        return load_agent("planner", config)
    except ValueError:
        return RolloutAgent(config.game, config.rule_options, SAMPLES)


def _progress(ends: LineEnds) -> np.ndarray:
    """Value a new card most, and the end of the game least, so that resigning crowds nothing out of the beam."""
    return 1000.0 * ends.draws - 1000.0 * ends.terminated + ends.rewards - 0.001 * ends.steps


def _sequel(labels: Sequence[str]) -> str:
    """Return the words between a subject and its verb that list the rest of a plan. Only a deal is ever repeated."""
    counts = [(label, len(list(repeats))) for label, repeats in groupby(labels)]
    steps = [f"{label} {count} times" if count > 1 else label for label, count in counts]
    if not steps:
        return ""
    more = ", and so on" if len(steps) > MOVES_SHOWN else ""
    return f"would go on: {', '.join(steps[:MOVES_SHOWN])}{more}. It "


def _estimate(agent: Agent, value: float) -> str:
    if agent.value_unit != CHANCE_OF_WINNING:
        return f"values that at {value:.2f} ({agent.value_unit})"
    decimals = 1 if value < 0.1 else 0
    return f"puts the chance of winning at {value:.{decimals}%}"


def _is_planner_by_hand(agent: Any) -> bool:
    return isinstance(agent, ByHandAgent) and isinstance(agent.agent, PlannerAgent | SearchAgent)


def _dealers_outlook(agent: ByHandAgent, board: Board, decision: Decision) -> Outlook:
    """Say what the planner is dealing for, where the stock is dealt by hand."""
    (memory,) = decision.memory
    (value,) = agent.values_of(decision)
    purpose = ""
    if memory["is_dealing"]:
        purpose = f"deals until it can play {board.label(agent.game.actions[memory['aim']])}, and "
    elif board.position.seen < len(board.position.stock):
        purpose = "looks through the whole stock first, and "
    return Outlook(f"The planner {purpose}{_estimate(agent, value)}.", value > SURE_WIN)


def _rollouts_outlook(agent: RolloutAgent, board: Board, decision: Decision) -> Outlook:
    (chosen,) = decision.actions
    (means,) = agent.action_values_of(decision)
    is_guessing = has_unseen(agent.rules, decision.compact)
    guesses = f" on {agent.samples} guesses at the unseen cards" if is_guessing else ""
    manner = "greedily" if isinstance(agent.agent, GreedyAgent) else "by its agent"
    rivals = [move for move in np.flatnonzero(decision.valued[0]) if move != chosen]
    rival = max(rivals, key=means.item, default=None)
    if rival is None:
        comparison = "; it is the only move"
    elif means[rival] == means[chosen]:
        comparison = f", and “{board.label(agent.game.actions[rival])}” does about as well"
    else:
        comparison = f", against {means[rival]:.1f} for “{board.label(agent.game.actions[rival])}”"
    is_a_sure_win = not is_guessing and means[chosen] == agent.game.definition.perfect_score
    text = f"Played out {manner}{guesses}, it ends with a score of {means[chosen]:.1f}{comparison}."
    return Outlook(text, is_a_sure_win)
