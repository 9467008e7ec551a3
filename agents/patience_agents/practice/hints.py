"""A hint: a move, what it does, and what an agent that sees only the table expects of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.loading import load_agent
from patience_agents.players.agent import Agent, Decision
from patience_agents.players.arena import play_deals
from patience_agents.players.baselines import GreedyAgent
from patience_agents.players.following import Follower, Start
from patience_agents.players.loop_guard import count_unseen
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.rollout import RolloutAgent
from patience_agents.players.search import SearchAgent
from patience_agents.practice.card_moves import describe_card_move, what_is_left
from patience_agents.search.beam import LineEnds
from patience_agents.search.outcomes import CHANCE_OF_WINNING
from patience_agents.solving.search import Budget
from patience_agents.solving.solutions import solve
from patience_gym import Game, Position, Simulator, States
from patience_gym.lowlevel import Action, GameConfig, begin_all, has_unseen
from patience_gym.rules import BUILD, DEAL, DISCARD, PLAY_STOCK, CardMove

SAMPLES = 64
SOLVERS_BUDGET = Budget(nodes=300_000, megabytes=32)  # a fraction of a second
LAST_BEAM = 256  # of the search for any progress, before a hint to resign
MOVES_SHOWN = 5


class Advice(NamedTuple):
    move: str | None
    reason: str


class Outlook(NamedTuple):
    text: str
    is_a_sure_win: bool = False


class Hinter:
    """Gives the hints of one table. The `adviser` is any agent, or None for ours, which the solver may help."""

    def __init__(self, config: GameConfig) -> None:
        self.config = config
        self._simulator = Simulator(config.game, observation="compact", **config.rule_options)
        self._adviser: Any = None
        self._follower: Follower | None = None
        self._prepared: dict[Position, Advice] = {}  # along a line that was found for our adviser

    def hint(self, start: Start, moves: Sequence[str], adviser: Any = None) -> str:
        move, reason = self.advise(start, moves, adviser)
        return f"Hint: {move}. {reason}" if move else reason

    def advise(self, start: Start, moves: Sequence[str], adviser: Any = None) -> Advice:
        follower = self._follower_for(adviser)
        game = self.config.game
        games = begin_all(game, self.config.rule_options, list(start.values()))
        for played in moves:
            games = self._simulator.step(games, [game.moves.index(played)])[0]
        (position,) = games.positions
        if position in self._prepared:
            return self._prepared[position]
        try:
            answer = follower.answer(start, moves)
        except ValueError as error:
            return Advice(None, f"No hint: {error}")
        if not answer.legal[0, answer.action]:
            return Advice(None, f"No hint: the agent chose {game.moves[answer.action]}, which is not legal.")

        outlook = self._outlook(follower, games, answer.action, answer.workings)
        move = game.actions[answer.action]
        if adviser is None and not outlook.is_a_sure_win:
            self._look_for_a_win(games)
        if adviser is None and move.name == "resign" and position not in self._prepared:
            self._look_for_progress(games)
        if position in self._prepared:
            return self._prepared[position]
        sight = "It sees the stock, but" if follower.asker.sees_all_cards else "It sees only what you see, so"
        return Advice(move.name, f"{_describe(game, position, move)} {outlook.text} {sight} this is no promise.")

    def _follower_for(self, adviser: Any) -> Follower:
        if self._follower is None or adviser is not self._adviser:
            self._follower = Follower(default_adviser(self.config) if adviser is None else adviser, self.config)
            self._adviser = adviser
            self._prepared = {}
        return self._follower

    def _look_for_a_win(self, games: States) -> None:
        if has_unseen(self.config.game.rules, self._simulator.observe(games)):
            return
        solution = solve(self.config, position=games.positions[0], budget=SOLVERS_BUDGET, wins_only=True)
        if solution.status == "won":
            self._prepare(games, solution.moves, "Nothing is hidden, and the solver {}wins.")

    def _look_for_progress(self, games: States) -> None:
        """An agent may not see a way on that is long, or that takes a card back from a foundation."""
        searcher = SearchAgent(
            self.config.game, self.config.rule_options, value=_progress, beam=LAST_BEAM, observation="compact"
        )
        found = searcher.plan(self._simulator.observe(games), games._masks)
        (end,) = found.nodes
        line = [self.config.game.moves[action] for action in found.lines[0, : end["steps"]]]
        if end["draws"]:
            self._prepare(games, line, "A search for any way on {}turns up a card.")
        elif end["score"] > games.scores[0]:
            self._prepare(games, line, f"A search for any way on {{}}ends with a score of {end['score']}.")

    def _prepare(self, games: States, line: Sequence[str], promise: str) -> None:
        """The whole line is kept, since a fresh search at each move could go round in circles."""
        game = self.config.game
        self._prepared = {}
        for index, move in enumerate(line):
            action = game.moves.index(move)
            (position,) = games.positions
            deed = _describe(game, position, game.actions[action])
            self._prepared[position] = Advice(move, f"{deed} {promise.format(_sequel(line[index + 1 :]))}")
            games = self._simulator.step(games, [action])[0]

    def _outlook(self, follower: Follower, games: States, action: int, workings: Any) -> Outlook:
        agent = follower.asker.agent
        if isinstance(workings, Decision) and isinstance(agent, PlannerAgent | SearchAgent):
            return self._planners_outlook(agent, games, workings)
        if isinstance(workings, Decision) and isinstance(agent, RolloutAgent):
            return _rollouts_outlook(agent, workings)
        return self._measured_outlook(follower.agent, games, action)

    def _planners_outlook(self, agent: PlannerAgent | SearchAgent, games: States, decision: Decision) -> Outlook:
        (memory,) = decision.memory
        plan = memory["moves"][memory["played"] - 1 : memory["length"]]
        for action in plan:
            games = self._simulator.step(games, [action])[0]
        unseen_before, unseen_after = count_unseen(
            agent.game, np.concatenate([decision.compact, self._simulator.observe(games)])
        )
        is_certain = unseen_before == unseen_after
        reaches_the_end = agent.evaluator.beam > 0 if isinstance(agent, PlannerAgent) else games.terminated[0]
        (value,) = agent.values_of(decision)
        if is_certain and reaches_the_end:
            verdict = f"sees a way to a score of {games.scores[0]}"
        elif agent.value_unit == CHANCE_OF_WINNING:
            verdict = f"puts the chance of winning at {value:.{1 if value < 0.1 else 0}%}"
        else:
            verdict = f"values that at {value:.2f} ({agent.value_unit})"
        sequel = _sequel([agent.game.moves[action] for action in plan[1:]])
        return Outlook(f"The planner {sequel}{verdict}.", bool(is_certain and games.won[0]))

    def _measured_outlook(self, agent: Any, games: States, action: int) -> Outlook:
        """An agent that gives no estimate is measured by its own play."""
        compact = self._simulator.observe(games)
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
    try:
        return load_agent("planner", config)
    except ValueError:  # weights ship for some games only, with their default options
        return RolloutAgent(config.game, config.rule_options, SAMPLES)


def _progress(ends: LineEnds) -> np.ndarray:
    """A new card comes first, and the end of the game last, so that resigning crowds nothing out of the beam."""
    return 1000.0 * ends.draws - 1000.0 * ends.terminated + ends.rewards - 0.001 * ends.steps


def _sequel(moves: Sequence[str]) -> str:
    if not moves:
        return ""
    more = " ..." if len(moves) > MOVES_SHOWN else ""
    return f"would go on {' '.join(moves[:MOVES_SHOWN])}{more}, and "


def _rollouts_outlook(agent: RolloutAgent, decision: Decision) -> Outlook:
    (chosen,) = decision.actions
    (means,) = agent.action_values_of(decision)
    is_guessing = has_unseen(agent.rules, decision.compact)
    guesses = f" on {agent.samples} guesses at the unseen cards" if is_guessing else ""
    manner = "greedily" if isinstance(agent.agent, GreedyAgent) else "by its agent"
    estimate = f"Played out {manner}{guesses}, it ends with a score of {means[chosen]:.1f}"
    is_a_sure_win = not is_guessing and means[chosen] == getattr(agent.game.definition, "perfect_score", None)
    rivals = [move for move in np.flatnonzero(decision.valued[0]) if move != chosen]
    if not rivals:
        return Outlook(f"{estimate}; it is the only move.", is_a_sure_win)
    rival = max(rivals, key=lambda move: means[move])
    if means[rival] == means[chosen]:
        return Outlook(f"{estimate}, and {agent.game.moves[rival]} does about as well.", is_a_sure_win)
    return Outlook(f"{estimate}, against {means[rival]:.1f} for {agent.game.moves[rival]}.", is_a_sure_win)


def _describe(game: Game, position: Position, move: Action) -> str:
    """It names only cards that show."""
    if isinstance(move, CardMove):
        return describe_card_move(game, position, move)
    if move.kind == DEAL:
        return "That deals from the stock."
    if move.source is None and move.kind != PLAY_STOCK:
        return f"That is {move.kind.meaning}."
    pile = position.stock[:1] if move.source is None else position.piles[move.source]
    cards, places = " ".join(pile[-move.count :]), game.rules.PLACES - len(game.rules.EXTRA_PLACES)
    if move.kind == DISCARD or move.target is None:
        deed = f"discards {cards}"
    elif move.target >= places:
        deed = f"moves {cards} to the {'foundation' if move.kind == BUILD else 'reserve'}"
    else:
        onto = position.piles[move.target]
        is_hidden = position.down and position.down[move.target] == len(onto)
        deed = (
            f"puts {cards} on {'a face-down card' if is_hidden else onto[-1]}"
            if onto
            else f"moves {cards} to an empty pile"
        )
    if move.source is None:
        return f"That {deed}, from the stock."
    return f"That {deed}, and {what_is_left(position, move.source, len(pile) - move.count)}."
