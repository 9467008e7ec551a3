"""What runs is the class as it is in memory. These tests need only the environments' own dependencies."""

import enum
import json
import os
import subprocess
import sys
import textwrap

import gymnasium as gym
import numpy as np
import pytest

from helpers import legal
from patience_gym import Position, Rules, RulesError, register
from patience_gym.games import SHIPPED
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.rules import DEAL, DISCARD, rank

GAME = """
import helper
from patience_gym import Rules, register
from patience_gym.rules import DISCARD

@register
class Mine(Rules):
    id = "Mine-v0"
    piles = 4
    perfect_score = 4
    moves = (DISCARD,)

    def can_discard(self, table, pile):
        return helper.allows(pile)
"""
HELPER = "def allows(pile):\n    return any(pile == chosen for chosen in ({},))\n"
SHOW = 'import gymnasium as gym; print(gym.make("mine:Mine-v0").reset(seed=0)[1]["action_mask"].argmax())'


def run(folder, code, check=True, **variables):
    (folder / "script.py").write_text(textwrap.dedent(code))
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stderr
    return done.stdout.split() if check else done.stderr


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(GAME)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    return tmp_path


class Small(Rules):
    id = "Small-v0"
    piles = 3
    perfect_score = 3
    moves = (DISCARD,)


def first_moves(env_id):
    env = gym.make(env_id)
    env.reset(seed=0)
    return legal(env)


@pytest.mark.parametrize("game", SHIPPED, ids=lambda game: game.id)
def test_every_game_steps(game):
    env = gym.make(game.id)
    assert not env.step(env.reset(seed=0)[1]["action_mask"].argmax())[4]["illegal"]


def test_an_edit_after_the_import_runs_only_once_it_is_loaded(folder):
    edit = f"import mine; open('helper.py', 'w').write({HELPER.format(2)!r})\n"
    assert [run(folder, edit + SHOW), run(folder, SHOW)] == [["1"], ["2"]]
    (folder / "helper.py").write_text(HELPER.format(1))
    assert run(folder, SHOW) == ["1"]


@pytest.mark.parametrize("mode", ["2", "2 --full"])
def test_autoreload_brings_in_the_edit(folder, mode):
    pytest.importorskip("IPython", "9.3")
    edits = {"helper.py": HELPER.format(2), "mine.py": GAME.replace("helper.allows(pile)", "helper.allows(pile - 1)")}
    code = f"""
        import os, time
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        for cell in ("%load_ext autoreload", "%autoreload {mode}", "import mine", {SHOW!r}):
            shell.run_cell(cell).raise_error()
        for later, (name, text) in enumerate({edits!r}.items(), 5):
            open(name, "w").write(text)
            os.utime(name, (time.time() + later,) * 2)
            shell.run_cell({SHOW!r}).raise_error()
    """
    assert run(folder, code, IPYTHONDIR=str(folder)) == ["1", "2", "3"]


def test_a_cell_magic_runs_plain_rules_and_names_the_line_of_a_generator(folder):
    pytest.importorskip("IPython")
    cells = ["%%time" + GAME, "%%time" + GAME.replace("helper.allows(pile)", "any(pile == k for k in (1, 2))")]
    code = f"""
        from IPython.core.interactiveshell import InteractiveShell
        for cell in {cells!r}:
            InteractiveShell.instance().run_cell(cell).raise_error()
            {SHOW.replace("mine:", "")}
    """
    errors = run(folder, code, check=False, IPYTHONDIR=str(folder))
    assert "line 13, in Mine.can_discard: generators and super() need" in errors


def test_a_change_to_anything_that_the_rules_read_counts_from_the_next_make():
    limits = np.array([0])
    holder = type(sys)("holder")
    holder.ALSO = 7

    class Forbidding(Small):
        may_discard = False

    class Allowing:
        may_discard = True

    class Mixin(Allowing):
        pass

    class Changing(Mixin, Forbidding):
        id = "Changing-v0"
        lent = holder

        def can_discard(self, table, pile):
            return self.may_discard and pile in (limits[0], self.lent.ALSO)

    earlier = gym.make(register(Changing).id)
    assert first_moves(Changing.id) == {"1>x"}
    limits[0] = 1
    holder.ALSO = 2
    assert first_moves(Changing.id) == {"2>x", "3>x"}
    Changing.may_discard = False
    assert first_moves(Changing.id) == {"end"}
    earlier.reset(seed=0)
    assert legal(earlier) == {"1>x"}


def test_a_class_that_is_sent_by_value_keeps_a_member_that_repeats_a_bases(folder):
    code = """
        import cloudpickle, gymnasium as gym, subprocess, sys
        from patience_gym import Rules, register
        from patience_gym.rules import DISCARD

        class Allowing: may_discard = True
        class Mixin(Allowing): pass
        class Forbidding(Rules): may_discard = False

        @register
        class Mine(Mixin, Forbidding):
            id = "Mine-v0"
            piles = 3
            perfect_score = 3
            moves = (DISCARD,)
            may_discard = False
            def can_discard(self, table, pile): return self.may_discard

        load = "import pickle, sys; print(pickle.load(sys.stdin.buffer).reset()[1]['action_mask'].argmax())"
        subprocess.run([sys.executable, "-c", load], input=cloudpickle.dumps(gym.make("Mine-v0")), check=True)
    """
    assert run(folder, code) == ["3"]


class Pile(enum.IntEnum):
    LEFT, MIDDLE, RIGHT = range(3)


def test_a_member_of_an_int_enum_is_a_pile():
    class Named(Small):
        id = "Named-v0"
        moves = (DISCARD, DEAL)

        def can_discard(self, table, pile):
            return table.has_cards(Pile.RIGHT) and rank(table.top(pile)) < rank(table.card(Pile.RIGHT, Pile.LEFT))

        def deal(self, table):
            table.deal(Pile.MIDDLE)
            table.move(Pile.MIDDLE, Pile.LEFT)

    env = gym.make(register(Named).id)
    env.reset(options={"position": Position(["9C", "2C", "5C"], "3D")})
    assert legal(env) == {"2>x", "deal"}
    env.step(env.unwrapped.action_names.index("deal"))
    assert legal(env) == {"1>x", "2>x"}


def test_a_difference_is_refused_with_the_method_the_position_and_both_answers():
    """NumPy adds two of its own truth values as `or`, which compiled code cannot tell from Python's."""
    ranks = np.arange(13)

    class Adding(Small):
        id = "Adding-v0"

        def can_discard(self, table, pile):
            return (ranks[rank(table.top(pile))] > 3) + (ranks[rank(table.top(pile))] > 5) < 2

    register(Adding)
    fault = r"disagree on can_discard\(table, \d\), at Position\(\['.*As Python it gives True, but .* gives False"
    for _ in range(2):
        with pytest.raises(RulesError, match=fault):
            gym.make(Adding.id)


def test_with_the_jit_off_the_class_runs_as_python(folder):
    """It may then do what could never be compiled."""
    spying = "import sys; self.asked.append(sys._getframe().f_code.co_name); return {0: False}.get(pile, True)"
    (folder / "mine.py").write_text(GAME.replace("return helper.allows(pile)", spying) + "    asked = []\n")
    code = """
        import gymnasium as gym, mine
        env = gym.make("Mine-v0")
        envs = gym.make_vec("Mine-v0", 2)
        env.reset(seed=0)
        envs.reset(seed=0)
        print(*env.step(1)[4]["action_mask"], *envs.step([2, 3])[1], *set(mine.Mine.asked))
        mine.Mine.asked = None
        try:
            env.step(2)
        except AttributeError as error:
            print(error.name)
    """
    assert run(folder, code, NUMBA_DISABLE_JIT="1") == ["0", "0", "1", "1", "0", "1.0", "1.0", "can_discard", "append"]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14")
def test_an_annotation_may_name_what_is_not_imported(folder):
    (folder / "mine.py").write_text(GAME.replace("table, pile):", "table: Table, pile: Pile) -> Answer:"))
    (folder / "helper.py").write_text(HELPER.format(1).replace("(pile):", "(pile: Pile) -> Answer:"))
    assert run(folder, SHOW) == ["1"]


def test_a_constant_slice_counts_in_a_digest():
    assert fingerprint(lambda cards: cards[1:3]) != fingerprint(lambda cards: cards[1:4])


@pytest.mark.parametrize("context", ["spawn", "forkserver"])
def test_gymnasiums_workers_find_a_game_in_a_module_and_one_in_a_function(folder, context):
    code = f"""
        import gymnasium as gym

        if __name__ == "__main__":
            import mine
            mine.register(type("Local", (mine.Mine,), {{"id": "Local-v0", "__module__": "__main__"}}))
            for game in ("mine:Mine-v0", "Local-v0"):
                envs = gym.make_vec(game, 1, "async", vector_kwargs={{"context": "{context}"}})
                print(envs.reset(seed=0)[1]["action_mask"].argmax())
                envs.close()
            open("spec.json", "w").write(gym.make("Mine-v0").spec.to_json())
    """
    assert run(folder, code) == ["1", "1"]
    assert json.loads((folder / "spec.json").read_text())["kwargs"] == {"game": "mine:Mine-v0"}


ENDGAME = Position(["AC 2D", "AD KH", "AH AS 3S", ""])


@pytest.mark.parametrize("starts", [range(5, 50, 3), np.arange(4), [ENDGAME, 7], ENDGAME], ids=range(4))
def test_a_spec_survives_json_with_its_starts(starts):
    env = gym.make("AcesUp-v0", starts=starts)
    envs = gym.make_vec("AcesUp-v0", 2, starts=starts, lone_moves=np.True_)
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert again.unwrapped.starts.positions == env.unwrapped.starts.positions
    assert json.loads(envs.spec.to_json())["kwargs"]["starts"] == json.loads(env.spec.to_json())["kwargs"]["starts"]


def test_an_author_is_warned_of_a_game_that_is_cleared_but_not_won():
    register(type("Unwinnable", (Small,), {"id": "Unwinnable-v0", "perfect_score": 52}))
    env = gym.make("Unwinnable-v0")
    env.reset(seed=0)
    env.step(0)
    env.step(1)
    with pytest.warns(UserWarning, match="piles cleared, but is not won: its `score` is 3, and its `perfect_score` 52"):
        env.step(2)
