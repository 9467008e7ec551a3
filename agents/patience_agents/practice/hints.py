"""A hint: a move, what it does, and what an agent that sees only the table expects of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.algorithms.loading import load_agent
from patience_agents.evaluation.seats import seat_for
from patience_agents.players.planner import PlannerAgent
from patience_agents.players.rollout import RolloutAgent
from patience_gym import Game, Position
from patience_gym.env import PatienceEnv
from patience_gym.rules import BUILD, DEAL, DISCARD, PLAY_STOCK, Move

SAMPLES = 64


def hint(env: PatienceEnv, adviser: Any = None) -> str:
    engine = env.engine
    compact, mask = engine.observe(kind="compact")[0], engine.masks[0]
    agent, sight = adviser or _adviser(engine.game, engine.rule_options), "It sees only what you see, so this"
    if isinstance(agent, PlannerAgent):
        action, estimate = _ask_planner(agent, env, compact, mask)
    elif isinstance(agent, RolloutAgent):
        action, estimate = _ask_rollout(agent, compact, mask)
    else:
        seat = seat_for(agent, engine.game, 1, engine.rule_options)
        (action,) = seat.choose(engine.observe(kind=seat.observation), engine.masks.copy())
        if not (0 <= action < len(mask) and mask[action]):
            return f"No hint: the agent chose action {action}, which is not legal."
        estimate = _ask_rollout(RolloutAgent(engine.game, engine.rule_options, SAMPLES), compact, mask, action)[1]
        sight = "It sees the stock, but this" if seat.observation == "open" else sight
    move = engine.game.actions[action]
    why = _describe(engine.game, env.position, move)
    return f"Hint: {move.name}. {why} {estimate} {sight} is no promise."


def _adviser(game: Game, options: Mapping[str, Any]) -> PlannerAgent | RolloutAgent:
    try:
        return load_agent("planner", game, options)
    except ValueError:  # weights ship for four games only, with their default options
        return RolloutAgent(game, options, SAMPLES)


def _ask_planner(agent: PlannerAgent, env: PatienceEnv, compact: np.ndarray, mask: np.ndarray) -> tuple[int, str]:
    plan, chance = agent.outlook(compact, mask)
    names = [agent.game.moves[action] for action in plan[1:]]
    sequel = f"would go on {' '.join(names[:5])}{' ...' * (len(names) > 5)}, and " * bool(names)
    if env.position.stock or not agent.judge.beam:
        return plan[0], f"The planner {sequel}puts the chance of winning at {chance:.{1 if chance < 0.1 else 0}%}."
    tables, masks = env.engine.tables.copy(), env.engine.masks.copy()  # nothing is hidden, so the line can be tried
    for action in plan:
        env.engine.kernels.step_first(tables, masks, action, False)
    return plan[0], f"The planner {sequel}sees a way to a score of {tables['score'][0]}."


def _ask_rollout(
    agent: RolloutAgent, compact: np.ndarray, mask: np.ndarray, chosen: int | None = None
) -> tuple[int, str]:
    _, actions, scores = agent.final_scores(compact[None], mask[None], np.zeros(1, np.uint64))
    is_own = chosen is None
    if chosen is None:
        chosen = int(agent.act(compact[None], mask[None], agent.initial_state(np.zeros(1)), True)[0])
    means = dict(zip(actions.tolist(), scores.mean(axis=1), strict=True))
    guesses = f" on {scores.shape[1]} guesses at the unseen cards" * (scores.shape[1] > 1)
    estimate = f"Played out greedily{guesses}, it ends with a score of {means.pop(chosen):.1f}"
    if not means:
        return chosen, f"{estimate}; it is the only move."
    rival = max(means, key=means.__getitem__)
    too_close = ", which is too close to tell" * bool(is_own and means[rival] > scores[actions == chosen].mean())
    return chosen, f"{estimate}, against {means[rival]:.1f} for {agent.game.moves[rival]}{too_close}."


def _describe(game: Game, position: Position, move: Move) -> str:
    """It names only cards that show."""
    if move.kind == DEAL:
        return "That deals from the stock."
    if move.source is None and move.kind != PLAY_STOCK:
        return f"That is {move.kind.meaning}."
    pile = position.stock[:1] if move.source is None else position.piles[move.source]
    cards, places = " ".join(pile[-move.count :]), game.rules.PILES - len(game.rules.EXTRA_PLACES)
    if move.kind == DISCARD or move.target is None:
        deed = f"discards {cards}"
    elif move.target >= places:
        deed = f"moves {cards} to the {'foundation' if move.kind == BUILD else 'reserve'}"
    else:
        onto = position.piles[move.target]
        deed = f"puts {cards} on {onto[-1]}" if onto else f"moves {cards} to an empty pile"
    if move.source is None:
        return f"That {deed}, from the stock."
    left = f"uncovers {pile[-move.count - 1]}" if len(pile) > move.count else "leaves a gap"
    return f"That {deed}, and {left}."
