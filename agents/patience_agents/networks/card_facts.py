"""Facts about each card, worked out from a batch of default observations. Nothing here is learned."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from patience_agents.features.card_relations import as_matrix, relations_of
from patience_gym.lowlevel import MAX_CODES, NONE, OUT_OF_PLAY, UNSEEN, GameConfig, space


class Facts(NamedTuple):
    """The stock counts as the last place. Cards are numbered in order of code, and the next number means no card."""

    of_cards: Tensor  # (facts, rows, cards)
    of_table: Tensor  # (rows, facts)
    holds: Tensor  # (rows, places, cards): 1 where a place holds a card that has been seen
    tops: Tensor  # (rows, places): the top card
    heights: Tensor  # (rows, cards): how many seen cards lie under it
    uncovers: Tensor  # (rows, cards + 1): the card that comes to the top when this one moves


def keep_tables(module: nn.Module, **tables: Any) -> None:
    """Give a module constants that follow it to a device. They come from the game, so they are not saved."""
    for name, table in tables.items():
        array = np.ascontiguousarray(table)
        dtype = torch.long if array.dtype.kind == "i" else torch.float32
        module.register_buffer(name, torch.tensor(array, dtype=dtype), persistent=False)


class CardFacts(nn.Module):
    """Reads the compact observation with which a default one ends. Calling it gives `Facts`."""

    codes: Tensor
    numbers: Tensor
    number_of_code: Tensor
    groups: Tensor
    covers: Tensor
    related: Tensor
    twins: Tensor
    before: Tensor
    stacking: Tensor

    def __init__(self, config: GameConfig) -> None:
        super().__init__()
        rules = config.game.rules
        relations = relations_of(config.game, config.rule_options)
        self.env_id = config.game.id
        self.places = rules.PLACES
        self.compact_scale = rules.COMPACT_SCALE
        self.piles_differ = not rules.ALIKE_PILES
        self.cards_drawn = relations.cards_drawn
        (self.observation_size,) = space(rules, "default").shape
        (self.compact_size,) = space(rules, "compact").shape

        pack = config.game.pack
        self.cards = len(pack.codes)
        self.copies = self.cards // len(set(pack.names))  # of each card
        self.code_count = rules.CODE_COUNT
        self.goes_by_face = rules.RELATIONS.goes_by_face
        self.builds_copies = pack.has_copies and bool(relations.before.any())
        number_of_code = np.full(MAX_CODES, self.cards)
        number_of_code[pack.codes] = np.arange(self.cards)

        # The rules relate faces, so each card takes the relations of its face.
        faces = np.append(pack.faces[pack.codes], NONE).astype(np.int64)
        each_pair = np.ix_(faces[:-1], faces[:-1])
        rank_steps = np.arange(NONE + 1)[:, None] // 4 - np.arange(NONE + 1) // 4
        # In a game that declares no fits, a card counts as fitting the rank below.
        fits = as_matrix(relations.fits) if relations.fits.any() else rank_steps % 13 == 1
        carries = as_matrix(relations.carries)
        stacking = np.stack([carries.T, fits, rank_steps > 0])[:, faces[:, None], faces] & (faces != NONE)

        are_two = ~np.eye(self.cards, dtype=np.bool_)
        twins = (faces[:-1, None] == faces[:-1]) & are_two
        related = [relations.kinds[each_pair] == kind for kind in range(relations.kinds.max() + 1)] + [twins]
        if self.goes_by_face and (fits != carries.T).any():
            related += [carries[each_pair], carries.T[each_pair]]
        groups = np.array([0, 1, 1, 2, 3])[relations.groups]  # The reserve counts as a cell.
        keep_tables(
            self,
            codes=pack.codes,
            numbers=np.arange(self.cards + 1),
            number_of_code=number_of_code,
            groups=np.eye(5)[:, [*groups, 4]],  # whether a place is a pile, a cell, the waste, a foundation, the stock
            covers=np.pad(as_matrix(relations.covers)[: self.places, : self.places], (0, 1)),
            # For each kind of relation, such as "goes on" or "follows in suit", a matrix of cards by cards.
            related=[kind & are_two for kind in related if (kind & are_two).any()],
            twins=twins,
            before=as_matrix(relations.before)[each_pair],  # the cards that must reach a foundation first
            stacking=stacking.reshape(len(stacking), -1),  # of a card on another: moves with it, fits it, outranks it
        )

    def forward(self, observations: Tensor) -> Facts:
        tops, under, stock_size, face_down, passes_and_resigned = self._split(observations)
        dtype = self.groups.dtype
        face_down = face_down.to(dtype)
        below = pad(self.number_of_code[under], (0, 1), value=self.cards)
        bottoms, heights = self._walk_down(below)
        holds = (bottoms.gather(1, tops)[:, :, None] == bottoms[:, None, :-1]).to(dtype)
        height = heights[:, :-1].to(dtype)

        # Each card takes these facts from its place. A fact is a tensor of shape (rows, cards).
        sizes = holds.sum(2)
        filled = (sizes + face_down).clamp(max=1)
        counts = torch.stack([sizes, face_down, filled @ self.covers.T], 1)
        of_places = torch.cat([self.groups.expand(holds.shape[0], -1, -1), counts], 1)
        of_own_place = (of_places @ holds).transpose(0, 1).contiguous()
        in_pile, in_cell, in_waste, is_built, in_stock, size, down, covering_piles = of_own_place.unbind()
        depth = (size - 1 - height).relu()
        in_the_way = depth + covering_piles
        is_top = _is_zero(in_the_way)
        is_lowest = in_pile * _is_zero(height)

        # These depend on the other cards of its pile. `lies_over` is (cards, cards, rows).
        pairs = self.numbers[:-1] * (self.cards + 1) + below[:, :-1]
        is_carried, fits, outranks = (in_pile * table[pairs] for table in self.stacking.unbind())
        lies_over = _lies_over(bottoms[:, :-1], heights[:, :-1]).to(dtype)
        breaks_above = (lies_over * (1 - is_carried).T.contiguous()[:, None]).sum(0).T.contiguous()
        is_free = in_cell + in_pile * _is_zero(breaks_above + covering_piles)  # it can move, with any run on it
        relations = torch.cat([self.related, self.before[None]]).transpose(0, 1)
        relatives_beneath = (relations @ lies_over).permute(1, 2, 0).contiguous() * in_pile

        is_in_reach, of_dealing = self._dealing(in_waste, in_stock, height, depth)
        is_unseen = (under == UNSEEN).to(dtype) * (1 - in_stock)
        to_build_first = self._to_build_first(is_built)

        # Counts are scaled to be about 1.
        main_facts = [
            (in_pile + is_built) * is_top,
            is_free,
            is_built,
            is_in_reach,
            is_unseen,
            in_pile * in_the_way.sqrt() / 2,
            fits,
            is_lowest * down.sqrt(),
        ]
        other_facts = [
            in_pile,
            in_cell,
            is_lowest,
            outranks,
            in_pile * height / 4,
            in_pile * _is_zero(depth - 1),
            down / 4,
            to_build_first / 6,
            (1 - is_built) * _is_zero(to_build_first),
            *of_dealing,
        ]
        if self.goes_by_face:
            other_facts.append(is_carried)
        of_cards = [*self._share(torch.stack(main_facts), below), relatives_beneath, torch.stack(other_facts)]
        if self.piles_differ:
            of_cards.append(holds.transpose(0, 1).contiguous())

        empty = (1 - filled) @ self.groups.T
        of_table = [
            empty / 2,
            empty.clamp(max=1),
            stock_size.to(dtype) / 24,
            face_down.sum(1, keepdim=True) / 10,
            passes_and_resigned.to(dtype),
        ]

        # A card of the stock is played from the waste, where it will lie on the card that is dealt just before it.
        above = torch.full_like(below, self.cards).scatter(1, below, self.numbers.expand_as(below))
        uncovers = torch.where(pad(in_stock, (0, 1)) > 0, above, below)
        return Facts(torch.cat(of_cards), torch.cat(of_table, 1), holds, tops, height, uncovers)

    def _to_build_first(self, is_built: Tensor) -> Tensor:
        """How many cards must reach a foundation before each one can."""
        if not self.builds_copies:
            return (1 - is_built) @ self.before.T
        # A second copy needs a foundation of its own, so it waits for a second copy of each card before it.
        twins_built = is_built @ self.twins
        waits_for = (twins_built + is_built)[:, None] <= twins_built[:, :, None]
        return (waits_for * self.before).sum(2) / self.copies

    def _share(self, facts: Tensor, below: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each card's own facts, those of the card that it lies on, and their sums over each kind of relative."""
        of_below = pad(facts, (0, 1)).gather(2, below[:, :-1].expand(len(facts), -1, -1))
        most_relatives = self.related.sum(2, keepdim=True).amax(1, keepdim=True)
        weights = self.related / most_relatives.sqrt()
        of_relatives = facts.reshape(1, -1, self.cards) @ weights.transpose(1, 2)
        return facts, of_below, of_relatives.view(len(weights) * len(facts), -1, self.cards)

    def _split(self, observations: Tensor) -> tuple[Tensor, ...]:
        """The top cards, the code under each card, the stock's size, the face-down counts and the last two values."""
        if observations.shape[1:] != (self.observation_size,):
            raise ValueError(
                f"a batch of default observations of {self.env_id} has shape (rows, {self.observation_size}), "
                f"not {tuple(observations.shape)}"
            )
        values = observations[:, -self.compact_size :] * self.compact_scale
        compact = values.long().clamp(0, max(OUT_OF_PLAY, self.code_count - 1))
        has_values = not (observations.is_meta or torch.compiler.is_compiling())
        if has_values and (compact != values).any():
            raise ValueError(f"these are not observations of {self.env_id}: they must be unscaled and unwrapped")

        # The observation of a game that hides no cards stops after the stock's top card. The rest reads as 0.
        sizes = [self.places, self.code_count, 1, 1, self.places, 2]
        compact = pad(compact, (0, sum(sizes) - self.compact_size))
        tops, under, stock_size, stock_top, down, rest = compact.split(sizes, 1)
        tops = self.number_of_code[torch.cat([tops, stock_top], 1)]
        return tops, under[:, self.codes], stock_size, pad(down, (0, 1)), rest

    def _walk_down(self, below: Tensor) -> tuple[Tensor, Tensor]:
        """For each card, the lowest seen card of its place and how far down that is. Each round doubles the stride."""
        lies_on_card = below != self.cards
        bottoms = torch.where(lies_on_card, below, self.numbers)
        heights = lies_on_card.long()
        for _ in range(self.cards.bit_length()):
            heights = heights + heights.gather(1, bottoms)
            bottoms = bottoms.gather(1, bottoms)
        return bottoms, heights

    def _dealing(
        self, in_waste: Tensor, in_stock: Tensor, height: Tensor, depth: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Whether dealing alone brings a card to the top of the waste, and the facts that this follows from."""
        in_either = in_waste + in_stock
        turn = in_waste * (height + 1) + in_stock * (in_waste.sum(1, keepdim=True) + depth + 1)  # in the next pass
        # A deal leaves a card on top if its phase is 0.
        phase_now = (depth + 1).long() % self.cards_drawn
        phase_later = turn.long() % self.cards_drawn
        ways_to_reach = [
            in_waste * _is_zero(depth),
            in_stock * _is_zero(height),
            in_stock * (phase_now == 0),
            in_either * (phase_later == 0),
        ]
        others = [in_either, in_stock, turn / 12, in_stock * (phase_now == 1), in_either * (phase_later == 1)]
        return torch.stack(ways_to_reach).amax(0), ways_to_reach + others


def _is_zero(counts: Tensor) -> Tensor:
    """`counts == 0`, as floats."""
    return (1 - counts.abs()).relu()


def _lies_over(bottoms: Tensor, heights: Tensor) -> Tensor:
    """Whether one card is higher than another in the same place. With the rows last, comparing is quickest."""
    bottoms = bottoms.T.to(torch.uint8).contiguous()
    heights = heights.T.to(torch.uint8).contiguous()
    return (bottoms[:, None] == bottoms) & (heights[:, None] > heights)
