"""Holding the machine code to a game's class, and the class to the symmetries that it declares."""

import numpy as np

from patience_gym.cards import SUITS
from patience_gym.env import PatienceEnv
from patience_gym.position import Position
from patience_gym.rules import DEAL, Move, RulesError
from patience_gym.rules.derived import derive
from patience_gym.rules.lineage import claimed
from patience_gym.rules.record import gather, read_position


def require(holds: object, fault: str) -> None:
    if not holds:
        raise RulesError(fault)


def check_class(env: PatienceEnv, action: int) -> None:
    """The class, run as plain Python, lays out, allows, scores and plays what the engine does."""
    game = env.engine.game
    if game.definition is None:
        return
    plain, record = derive(game.definition, tuned=False), env.engine.tables.copy().view(np.recarray)[0]
    culprit = claimed(game.definition, "tuned") or "the compiled code"
    if record.steps == 0:
        gather(record)
        plain.lay_out(record)
        require(read_position(record, plain.PILES) == env.position, f"{culprit} lays out other cards than the class")
    mask = np.zeros_like(env.engine.masks[0])
    if not plain.mark_legal(record, mask):
        mask = np.arange(len(mask)) == plain.END
    differences = [game.moves[move] for move in np.flatnonzero(mask != env.engine.masks[0])]
    require(not differences, f"{culprit} and the class disagree on whether to allow {' '.join(differences)}")
    scores = plain.count_score(record), plain.perfect_score(record)
    require(scores == (record.score, env.engine.perfect_score(0)), f"{culprit} and the class disagree on the score")
    if action != plain.END:
        plain.play(record, action)
        same = read_position(record, plain.PILES) == _after(env, action)
        require(same, f"{culprit} and the class play {game.moves[action]} differently")


def check_symmetries(env: PatienceEnv, twin: PatienceEnv, action: int, rng: np.random.Generator) -> None:
    game, rules = env.engine.game, env.engine.game.rules
    if game.definition is None:
        return
    unmoved, suits = list(range(rules.PILES)), claimed(game.definition, "suits")
    if rules.ALIKE_PILES:
        order = [*rng.permutation(rules.ALIKE_PILES).tolist(), *unmoved[rules.ALIKE_PILES :]]
        _check_image(env, twin, action, order, {}, "piles_alike = True")
    if suits != "distinct":
        groups = ["CS", "DH"] if suits == "colours" else [SUITS]
        names, shared = dict[str, str](), np.random.SeedSequence(rng.integers(2**32))
        for rank in "A23456789TJQK":  # suits that are alike are exchanged in all ranks together
            chance = np.random.default_rng(shared) if suits == "alike" else rng
            for group in groups:
                names |= {rank + a: rank + b for a, b in zip(group, chance.permutation(list(group)), strict=True)}
        _check_image(env, twin, action, unmoved, names, f'suits = "{suits}"')


def _check_image(
    env: PatienceEnv, twin: PatienceEnv, action: int, order: list[int], names: dict[str, str], claim: str
) -> None:
    """With the piles in this order and the cards renamed, the game must go just as it does."""
    game, fault = env.engine.game, f"the game declares {claim}, but its rules tell them apart"

    def image(position: Position) -> Position:
        piles = [[names.get(card, card) for card in position.piles[pile]] for pile in order]
        return Position(piles, [names.get(card, card) for card in position.stock])

    def moved(move: Move) -> int:
        source, target = (None if place is None else order.index(place) for place in (move.source, move.target))
        return game.actions.index(move._replace(source=source, target=target))

    twin.engine.start(np.arange(1), image(env.position))
    legal = {moved(game.actions[move]) for move in np.flatnonzero(env.engine.masks[0])}
    require(legal == set(np.flatnonzero(twin.engine.masks[0])), fault)
    require(twin.engine.tables["score"] == env.engine.tables["score"], fault)
    if game.actions[action].kind != DEAL or order == sorted(order):
        require(_after(twin, moved(game.actions[action])) == image(_after(env, action)), fault)


def _after(env: PatienceEnv, action: int) -> Position:
    tables, masks = env.engine.tables.copy(), env.engine.masks.copy()
    env.engine.kernels.step_first(tables, masks, action, False)
    return read_position(tables[0], env.engine.game.rules.PILES)
