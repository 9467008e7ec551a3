"""`CardEncoder` gives each card a vector. `CardNetwork` makes logits and a value of those."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from patience_agents.networks.card_facts import CardFacts, Facts, keep_tables
from patience_gym import Game
from patience_gym.lowlevel import FIRST_UNNUMBERED_DEAL, Action, GameConfig, check_count
from patience_gym.rules import RUN_TO_PILE

MASKED = -1e8  # the logit of an action that is not in the mask


def _linear(inputs: int, outputs: int, gain: float = 1.2, bias: float = 0.0) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.constant_(layer.bias, bias)
    return layer


def _activation(width: int) -> nn.Module:
    """Without the normalisation, most units end up always on or always off."""
    return nn.Sequential(nn.LayerNorm(width), nn.SiLU())


class CardEncoder(nn.Module):
    """A layer that turns default observations into a vector for each card, with weights that all the cards share.

    A card's vector depends on where it is, on the card beneath it, on the cards that the rules relate to it, and on
    the numbers of empty places and of unseen cards.

    Args:
        env_id, env_options: the game, and its options.
        width: the length of a card's vector.

    Calling it on observations of shape (rows, inputs) gives (rows, cards, width), with the cards in order of code.
    There are 52 cards for each pack, and the copies of a card are told apart only by where they lie.
    """

    faces: Tensor
    opening_cards: Tensor
    opening_table: Tensor

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None, width: int = 32) -> None:
        super().__init__()
        check_count("width", width)
        config = GameConfig.of(env_id, env_options)
        self.game = config.game
        self.width = width
        self.read = CardFacts(config)
        ranks, suits = np.divmod(self.game.pack.faces[self.game.pack.codes], 4)
        suits_differ = self.game.rules.SUITS == "distinct"
        keep_tables(self, faces=np.hstack([np.eye(13)[ranks], np.eye(4)[suits] * suits_differ]))

        engine = config.only().new_engine(1)
        engine.start(np.arange(1), np.array([FIRST_UNNUMBERED_DEAL], np.uint64))
        opening = self.read(torch.as_tensor(engine.observe()))
        self.register_buffer("opening_cards", opening.of_cards, persistent=False)
        self.register_buffer("opening_table", opening.of_table, persistent=False)

        # With a negative bias most units start off, so one card's move stands out in a sum over all the cards.
        self.from_card = _linear(len(opening.of_cards), width, gain=2.0, bias=-0.3)
        self.from_face = _linear(self.faces.shape[1], width, gain=0.5)
        self.from_table = _linear(opening.of_table.shape[1], width, gain=0.2)

    def forward(self, observations: Tensor) -> Tensor:
        facts = self.read(observations)
        return self.encode(facts.of_cards, facts.of_table)

    def encode(self, of_cards: Tensor, of_table: Tensor) -> Tensor:
        """The cards' vectors, from these two fields of `Facts`."""
        cards = self.from_card(of_cards.flatten(1).T).view(-1, self.read.cards, self.width)
        return (cards + self.from_face(self.faces) + self.from_table(of_table)[:, None]).relu_()

    def pool(self, cards: Tensor) -> Tensor:
        """Return the sum of each row's `cards`, with the shape (rows, width).

        Most of such a sum is the same in every position, so that of a fixed opening is taken away.
        """
        opening = self.encode(self.opening_cards, self.opening_table)
        return (cards.sum(1) - opening.sum(1)) / 6


class CardNetwork(nn.Module):
    """A policy and a critic for any game: `logits, values = network(observations, masks)`.

    An action's logit comes from its kind, from the sum of all the cards' vectors, and from the cards that it concerns:
    the card that moves, with its relatives and its pile; its target; and the card that it uncovers. The value comes
    from that sum, and from the actions that the policy is likely to choose.

    Args:
        env_id, env_options: the game, and its options.
        width: the length of a card's vector. The later layers are twice as wide.

    It takes default observations of shape (rows, inputs) and masks of shape (rows, actions). It returns logits of
    shape (rows, actions) and values of shape (rows,). Only the actions in a mask are scored; the others get -1e8.
    """

    operands: Tensor
    counts: Tensor
    takes_what_fits: Tensor
    kinds: Tensor
    relatives: Tensor

    def __init__(self, env_id: str | Game, env_options: Mapping[str, Any] | None = None, width: int = 32) -> None:
        super().__init__()
        self.encoder = CardEncoder(env_id, env_options, width)
        self.game = self.encoder.game
        read = self.encoder.read
        actions = self.game.actions
        self.longest_move = max(action.count for action in actions)
        self.moves_runs = RUN_TO_PILE in self.game.definition.moves

        # An empty pile has no card to stand for it. So where piles differ, each target makes a kind of its own.
        kinds = [(action.kind, action.target if read.piles_differ else None) for action in actions]
        distinct_kinds = list(dict.fromkeys(kinds))
        related = pad(read.related, (0, 0, 0, 1)) > 0
        relatives = torch.where(related, read.numbers[:-1], read.cards).sort().values[..., : related.sum(2).max()]
        keep_tables(
            self,
            operands=[_operands(action, read.places, read.cards) for action in actions],
            counts=[action.count for action in actions],
            takes_what_fits=[int(action.kind == RUN_TO_PILE) for action in actions],
            kinds=[distinct_kinds.index(kind) for kind in kinds],
            relatives=relatives.permute(1, 2, 0).cpu(),  # (cards + 1, most relatives of a kind, kinds of relation)
        )

        hidden = 2 * width
        self.summary = nn.Sequential(_linear(width, hidden, bias=0.1), _activation(hidden))
        self.critic = nn.Sequential(_linear(hidden, hidden), _activation(hidden), _linear(hidden, 1, gain=0.1))
        self.from_cards = _linear((4 + len(related)) * width, hidden)
        self.from_summary = _linear(hidden, hidden, gain=0.3)
        kind_count = len(distinct_kinds) + self.moves_runs  # A move that joins runs is a kind of its own, the last.
        self.from_kind = nn.Embedding(kind_count, hidden)
        nn.init.normal_(self.from_kind.weight, std=0.3)
        self.actor = nn.Sequential(
            _activation(hidden), _linear(hidden, width), _activation(width), _linear(width, 2, gain=0.1)
        )

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        facts = self.encoder.read(observations)
        expected = (observations.shape[0], len(self.kinds))
        if masks.shape != expected:
            raise ValueError(f"these observations need masks of shape {expected}, not {tuple(masks.shape)}")
        cards = self.encoder.encode(facts.of_cards, facts.of_table)
        summary = self.summary(self.encoder.pool(cards))

        # From here on, there is one row for each action in a mask.
        rows, actions = masks.nonzero().unbind(1)
        mover, target, kinds = self._read_actions(facts, rows, actions)
        hidden = self.from_cards(self._cards_of_actions(facts, cards, rows, mover, target))
        hidden = hidden + self.from_summary(summary).index_select(0, rows) + self.from_kind(kinds)
        scores, gains = self.actor(hidden).unbind(1)
        logits = scores.new_full(masks.shape, max(MASKED, torch.finfo(scores.dtype).min))
        logits = logits.index_put((rows, actions), scores)

        # A position is worth more if it offers a good move, so the value adds what the likely actions gain.
        gains = torch.zeros_like(logits).index_put((rows, actions), gains)
        return logits, self.critic(summary).squeeze(1) + (logits.detach().softmax(1) * gains).sum(1)

    def _read_actions(self, facts: Facts, rows: Tensor, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each action: the card that moves, the card that it lands on, and its kind."""
        read = self.encoder.read
        numbers = read.numbers.expand(facts.tops.shape[0], -1)
        operands = self.operands[actions]
        mover, target = torch.cat([numbers, facts.tops], 1)[rows[:, None], operands].unbind(1)
        for moved in range(1, self.longest_move):  # A move of several cards is led by the lowest.
            mover = torch.where(self.counts[actions] > moved, facts.uncovers[rows, mover], mover)
        kinds = self.kinds[actions]
        if not self.moves_runs:
            return mover, target, kinds

        # `2>5` moves the highest card of its source that fits, with those that lie on it.
        is_carried, fits, _ = read.stacking.unflatten(1, (read.cards + 1, -1)).unbind()
        source = operands[:, 0] - read.cards - 1
        candidates = facts.holds[rows, source] * fits.T[target, :-1] * (facts.heights[rows] + 1)
        takes_what_fits = self.takes_what_fits[actions] > 0
        mover = torch.where(takes_what_fits, candidates.argmax(1), mover)
        joins_runs = takes_what_fits & (is_carried[mover, target] > 0)
        return mover, target, kinds.masked_fill(joins_runs, self.from_kind.num_embeddings - 1)

    def _cards_of_actions(self, facts: Facts, cards: Tensor, rows: Tensor, mover: Tensor, target: Tensor) -> Tensor:
        """For each action, the vectors of the cards that it concerns, side by side."""
        no_card = self.encoder.read.cards

        # One table has the cards, then zeros for no card, and then the sum of each place's cards.
        vectors = torch.cat([cards, torch.zeros_like(cards[:, :1]), facts.holds @ cards / 4], 1)
        is_seen, place = pad(facts.holds, (0, 1))[rows, :, mover].max(1)
        pile = torch.where(is_seen > 0, no_card + 1 + place, no_card)
        involved = torch.stack([mover, target, facts.uncovers[rows, mover], pile], 1)
        columns = torch.cat([involved, self.relatives[mover].flatten(1)], 1)

        # This is `vectors[rows[:, None], columns]`, with a far quicker gradient.
        indices = rows[:, None] * vectors.shape[1] + columns
        picked = vectors.flatten(0, 1).index_select(0, indices.flatten()).view(-1, columns.shape[1], cards.shape[2])
        own, relatives = picked.split([involved.shape[1], self.relatives[0].numel()], 1)
        return torch.cat([own, relatives.unflatten(1, self.relatives.shape[1:]).mean(1)], 1).flatten(1)


def _operands(action: Action, places: int, no_card: int) -> tuple[int, int]:
    """The card that moves and its target. Each is a card, `no_card`, or `no_card` + 1 + the place that it tops."""
    if action.cards:
        return action.cards[0], action.cards[1] if action.cards[1:] else no_card
    source = places if action.source is None else action.source  # The stock is the last place.
    return no_card + 1 + source, no_card if action.target is None else no_card + 1 + action.target
