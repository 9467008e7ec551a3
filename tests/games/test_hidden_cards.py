"""Users' games that hide cards or name them, and users' games that have a classic's id."""

import re
import subprocess
import sys
import textwrap

import gymnasium as gym
import pytest

from helpers import legal, play, random_moments
from patience_agents import compare, evaluate, solve
from patience_agents.storage.recording import RecordedGame
from patience_gym import GAMES, Option, Position, Rules, RulesError, Simulator, register
from patience_gym.games import AcesUp, FreeCell, Golf, Klondike, Pyramid, TrustyTwelve
from patience_gym.rules import (
    ACE,
    DEAL,
    DRAW,
    HEARTS,
    PAIR,
    SHIFT_MANY,
    SPADES,
    STOCK,
    TO_CELL,
    TO_FOUNDATION,
    card_named,
    make_card,
    rank,
)
from patience_gym.testing import check_game


@pytest.fixture(autouse=True)
def forget_games():
    before = dict(GAMES)
    yield
    for name in GAMES.keys() - before:
        # A module that has been imported would not register its game again.
        if GAMES[name].definition.__module__ not in ("bakers_game", "trigon"):
            del GAMES[name], gym.registry[name]


def variant(base, **members):
    return type("Mine", (base,), {"id": "Mine-v0", **members})


def hidden_aces():
    class HiddenAces(AcesUp):
        """Each pile starts with two face-down cards, and moves still name piles."""

        id = "HiddenAces-v0"
        moves = (*AcesUp.moves, SHIFT_MANY)
        piles_alike = True
        suits = "alike"

        def lay_out(self, table):
            for dealt in range(12):
                table.deal_face_down(dealt % 4)

        def can_shift_many(self, table, source, target, count):
            return table.is_empty(target) and count < table.height(source)

    return HiddenAces


class ThreePasses(Klondike):
    id = "ThreePasses-v0"
    passes = 3
    piles_alike = True


class Twenty(TrustyTwelve):
    id = "Twenty-v0"
    piles = 20


@pytest.mark.parametrize(
    "game", ["bakers_game:BakersGame-v0", "trigon:Trigon-v0", "Pyramid-v0", "Golf-v0", hidden_aces()]
)
@pytest.mark.slow
def test_check_game_passes(game):
    check_game(game if isinstance(game, str) else register(game).id, deals=3)


def test_check_game_catches_a_rule_that_peeks():
    def can_move(self, table, card, place):
        return table._record.deck[51] % 2 == 0

    with pytest.raises(RulesError, match="more than a player can see"):
        check_game(register(variant(Golf, can_move=can_move)).id, deals=3)


def test_a_false_claim_about_overlapping_piles_is_caught():
    with pytest.raises(RulesError, match="piles_alike"):
        solve(register(variant(Pyramid, piles_alike=True)).id, deal=0)


def test_a_game_of_several_hundred_actions_plays_and_is_solved():
    game = register(Twenty).id
    assert len(GAMES[game].moves) == 381
    result = compare({"mine": lambda view: view.moves[-1], "greedy": "greedy"}, game, 5, {"avoid_loops": True})
    moves = result.game("mine", 0).moves
    assert max(map(GAMES[game].moves.index, moves)) > 255
    assert RecordedGame(game, {"deal": 0}, solve(game, deal=0).moves).moments[-1].won


def test_shortcuts_count_the_passes_that_dealing_would_take():
    game = register(ThreePasses).id
    env = gym.make(game, avoid_loops=False)
    by_hand = gym.make(game, shortcuts=False, avoid_loops=False).unwrapped
    most = 0
    for _ in random_moments(env, 15):
        position = env.unwrapped.position
        saved = env.unwrapped.save_state()
        by_hand.reset(options={"position": position})
        reached = {}
        most = max(most, position.passes)
        while True:
            reached = dict.fromkeys(legal(by_hand) - {"deal", "resign", "end"}, by_hand.save_state()) | reached
            if "deal" not in legal(by_hand):
                break
            play(by_hand, "deal")
        assert legal(env) - {"resign", "end"} == reached.keys()
        for move, state in reached.items():
            by_hand.restore_state(state)
            play(by_hand, move), play(env.unwrapped, move)
            assert env.unwrapped.position == by_hand.position
            env.unwrapped.restore_state(saved)
    assert most == 2


def test_a_rule_can_ask_where_a_card_is():
    def can_move(self, table, card, place):
        """Nothing is played from the stock or the waste to a foundation."""
        return place < self.the_foundation or table.place_of(card) not in (STOCK, self.the_waste)

    env = gym.make(register(variant(Klondike, can_move=can_move)).id, avoid_loops=False)
    sim = Simulator("Klondike-v0")
    held_back = 0
    for seen in random_moments(env, 5):
        view = sim.view(seen)
        from_stock = {move for move in view.moves if move.endswith(">f") and move[:2] in view.stock + view.waste}
        assert legal(env) - {"resign", "end"} == set(view.moves) - from_stock - {"resign", "end"}
        held_back += len(from_stock)
    assert held_back


def test_a_card_is_made_from_its_rank_and_suit():
    def lay_out(self, table):
        table.fetch(make_card(ACE, SPADES), self.the_foundation)
        for pile in range(self.piles):
            table.deal(pile)

    env = gym.make(register(variant(Golf, lay_out=lay_out)).id)
    env.reset(seed=0)
    assert (env.unwrapped.position.piles[-1], make_card(6, HEARTS)) == (("AS",), card_named("7H"))
    with pytest.raises(RulesError, match="not 13"):
        make_card(13, 0)


@pytest.mark.parametrize(
    ("definition", "fault"),
    [
        (variant(Klondike, decks=2), "set `packs`"),
        (variant(AcesUp, decks=2), "set `packs`"),
        (variant(Klondike, cards=104), "nothing reads `cards`: a game has one or two `packs`"),
        (variant(Klondike, gaps="any"), "its rules read packs, foundations, cards_drawn, passes, shortcuts"),
        (variant(Klondike, easy=Option(True, "Whether it is.")), "nothing reads `easy`"),
        (variant(AcesUp, stock=20), "nothing reads `stock`"),
        (variant(AcesUp, lone_moves="no"), "`lone_moves` is True, False or a whole number"),
        (variant(AcesUp, hides_cards=1), "`hides_cards` is one of"),
        (variant(Klondike, hides_cards=False), "turns no card up"),
        (variant(Klondike, shuffle=False), "`shuffle` names code to import"),
        (variant(Klondike, redeals=2), "set `passes`"),
        (variant(Klondike, draw=1), "set `cards_drawn`"),
        (variant(Klondike, cells=2), "lack TO_CELL"),
        (variant(AcesUp, passes=2), "lack DRAW"),
        (variant(AcesUp, layout=((0, 0),) * 4), "read only with"),
        (variant(Klondike, cards_drawn=0), "`cards_drawn` must be a whole number from 1 to 52"),
        (variant(Klondike, foundations=9), "`foundations` must be"),
        (variant(Klondike, stock_face_up=True), "`shortcuts` cannot go with"),
        (variant(Golf, moves=(TO_FOUNDATION, DEAL, DRAW)), "both the move `deal`"),
        (variant(Golf, moves=(TO_FOUNDATION, TO_CELL)), "add RESIGN"),
        (variant(Golf, layout=((0, 0),)), "an (x, y) for each of the 7 piles"),
        (variant(Golf, covered_by=lambda self, pile: [pile]), "a list of other piles"),
        (variant(Golf, can_pair=lambda self, card, other: True), "lack PAIR"),
        (variant(Golf, moves=(PAIR,), can_pair=lambda self, card, other: True), "2 to 1,024 actions"),
        (variant(FreeCell, can_stack=lambda self, card, onto: None), "must return True or False"),
        (variant(FreeCell, can_stack=lambda self, card, onto: self.cells > 1), "cannot read the option cells"),
        (variant(FreeCell, can_stack=lambda self, table, card, onto: True), "must take (self, card, onto)"),
        (variant(FreeCell, piles=25), "1 to 32 places"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_register_names_what_is_wrong(definition, fault):
    with pytest.raises(RulesError, match=re.escape(fault)):
        register(definition)


def test_a_face_down_card_cannot_be_read():
    def can_move(self, table, card, place):
        return rank(table.card(6, table.height(6) - 1)) > 3

    with pytest.raises(RulesError, match=r"line \d+.*no face-up card at depth"):
        evaluate("random", register(variant(Klondike, can_move=can_move)).id, 5)


def test_face_down_cards_are_dealt_before_the_waste():
    def lay_out(self, table):
        table.deal(self.the_waste)
        table.deal_face_down(0)

    with pytest.raises(RulesError, match="before any card goes to the waste"):
        gym.make(register(variant(Klondike, lay_out=lay_out)).id)


def test_a_game_of_pile_moves_may_use_the_names_of_card_moves_as_it_likes():
    class Old(Rules):
        id = "Old-v0"
        piles = 6
        moves = AcesUp.moves
        perfect_score = 48
        free_cells = 2
        cells = free_cells
        foundations = (4, 5)
        passes = Option(1, "Its own.", range(3))

        def can_move(self, pile):
            return pile < self.piles - self.cells and pile not in self.foundations

        def can_shift(self, table, source, target):
            return self.can_move(source) and table.is_empty(target) and self.passes > 0

    env = gym.make(register(Old).id, observation="compact")
    env.reset(options={"position": Position(["AC 2C", "", "", "", "3C", "4C"])})
    assert (env.observation_space.shape, {move[0] for move in legal(env) if move[-1] != "x"}) == ((60,), {"1"})


def test_a_users_game_takes_a_classics_id(tmp_path):
    (tmp_path / "own_golf.py").write_text(
        textwrap.dedent("""
        from patience_gym import register
        from patience_gym.games import AcesUp

        @register
        class Golf(AcesUp):
            id = "Golf-v0"
        """)
    )
    (tmp_path / "program.py").write_text(
        textwrap.dedent("""
        import json, pathlib, gymnasium as gym, pytest
        from patience_agents import evaluate, load_agent, train
        from patience_agents.players.names import SHIPPED

        if __name__ == "__main__":
            ours = evaluate("ppo", "Golf-v0", 20).games
            with pytest.warns(UserWarning, match="patience_gym/Golf-v0"):
                import own_golf
            assert [gym.make(name).action_space.n for name in ("Golf-v0", "patience_gym/Golf-v0")] == [18, 54]
            assert (evaluate("ppo", "patience_gym/Golf-v0", 20).games == ours).all()
            workers = gym.make_vec("Golf-v0", 1, vectorization_mode="async", vector_kwargs={"context": "spawn"})
            assert workers.call("action_names")[0][0] == "1>x"
            workers.close()
            for weights, fault in (("ppo", "no ppo weights ship"), (SHIPPED / "Golf-v0/ppo", "another game")):
                with pytest.raises(ValueError, match=fault):
                    load_agent(weights, "Golf-v0")
            both = train(["Pyramid-v0", "patience_gym/Golf-v0"], "both", steps=64, validation_deals=0, progress=False)
            load_agent(both, "patience_gym/Golf-v0")
            with pytest.raises(ValueError, match="another game"):
                load_agent(both, "Golf-v0")
            run = train("Golf-v0", "run", algo="ppo-mlp", steps=64, validation_deals=0, progress=False)
            for _ in ("with its digest", "as the last release wrote it"):
                load_agent(run, "Golf-v0")
                with pytest.raises(ValueError, match="another game"):
                    load_agent(run, "patience_gym/Golf-v0")
                manifest = json.loads((run / "run.json").read_text())
                (run / "run.json").write_text(json.dumps({k: v for k, v in manifest.items() if k != "rules"}))
        """)
    )
    done = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_another_packages_environment_keeps_a_classics_id():
    code = """
        import gymnasium as gym
        gym.register("Klondike-v0", "gymnasium.envs.classic_control:CartPoleEnv")
        import patience_gym
        print(gym.make("Klondike-v0").action_space.n, gym.make("patience_gym/Klondike-v0").action_space.n)
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, check=False)
    assert done.stdout.split() == ["2", "155"], done.stderr
