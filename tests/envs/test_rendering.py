import io
import sys
from types import ModuleType
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from helpers import play, random_moments, set_up, with_unseen_reversed
from model import PACK
from patience_gym import Position
from patience_gym.rendering.raster import to_pixels
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.text import to_text

GOLD = (255, 201, 51)


def test_text_numbers_piles_that_lie_in_a_shape_if_moves_name_them():
    scene = Scene(Position(["AC", "2C", "3C"]))
    scene.spots = (0.5, 0), (0, 0.5), (1, 0.5)
    assert to_text(scene).split() == ["1", "--", "AC", "2", "3", "--", "--", "2C", "3C"]
    scene.is_numbered = False
    assert to_text(scene).split() == ["AC", "2C", "3C"]


def test_text_shows_the_table_and_marks_the_last_move():
    env = set_up("AcesUp-v0", ["AC 4H", "AD 9H", "", "AH"], "AS 2C 3C 4C", render_mode="ansi")
    play(env, "1>3")
    assert env.render().splitlines() == [
        " 1   2   3   4",
        "--  --  --  --",
        "AC  AD  4H* AH",
        "    9H",
        "score 43   stock 4   last move 1>3",
    ]


def test_text_names_the_other_places_above_the_piles():
    env = gym.make("FiringSquad-v0", render_mode="ansi")
    env.reset(options={"position": Position(["AC 4H", "AD", "AH", "AS", ""], "2C 3C 4C 5C")})
    play(env, "1>r")
    assert env.render().splitlines()[:2] == ["reserve: 4H*", " 1   2   3   4"]

    env = set_up("UpAndUpStock-v0", PACK[:10], "KS KH KD", render_mode="ansi")
    assert env.render().splitlines()[0] == "stock: KS and 2 unseen"


def test_frames_keep_their_size_when_the_stock_runs_out_and_a_pile_is_tall():
    env = gym.make("TrustyTwelve-v0", render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    env.reset(options={"position": Position([PACK[:41], *PACK[41:]])})
    assert env.render().shape == first.shape


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_pictures_keep_the_stock_hidden(env_id, mode):
    env = gym.make(env_id, render_mode=mode)
    env.reset(seed=0)
    picture = env.render()
    env.reset(options={"position": with_unseen_reversed(env)})
    assert np.array_equal(picture, env.render())


def test_frames_keep_one_size_and_mark_each_move(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    frames = [env.render() for _, _ in zip(random_moments(env, 1), range(6), strict=False)]
    assert len({(frame.shape, frame.dtype) for frame in frames}) == 1
    marked = [(frame == GOLD).all(axis=2).any() for frame in frames]
    assert not marked[0]
    assert (any if env_id == "Pyramid-v0" else all)(marked[1:])  # a removed pair arrives nowhere


def test_every_card_looks_different_without_colour():
    inked = {(to_pixels(Scene(Position([card]))).min(axis=2) < 128).tobytes() for card in PACK}
    assert len(inked) == 52


def test_a_position_draws_itself():
    svg = ElementTree.fromstring(Position(["AC TH", "", "KS"], "2C 3C")._repr_svg_())
    texts = [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]
    assert {"A", "10", "K"} <= set(texts)
    assert "3C" not in ElementTree.tostring(svg, "unicode")


def test_a_positions_png_is_small_and_sharp_and_keeps_the_stock_hidden():
    def png_of(pile, stock):
        return Position([pile, "", "KS"], stock)._repr_png_()

    png, size = png_of("<AC> TH", "2C 3C")
    image = Image.open(io.BytesIO(png), formats=["PNG"])
    assert image.size == (2 * size["width"], 2 * size["height"])
    assert len(png) < 10_000
    assert png == png_of("<3C> TH", "AC 2C")[0]
    assert png != png_of("<AC> TD", "2C 3C")[0]


def test_human_mode_gives_a_notebook_a_png_beside_the_svg(monkeypatch):
    pytest.importorskip("IPython")
    shown = []
    monkeypatch.setattr("patience_gym.engine.render.notebook_shell", lambda: True)
    monkeypatch.setattr("IPython.display.display", lambda forms, metadata, raw: shown.append((forms, metadata)))
    gym.make("AcesUp-v0", render_mode="human").reset(seed=0)
    ((forms, metadata),) = shown
    svg = ElementTree.fromstring(forms["image/svg+xml"])
    assert metadata["image/png"] == {side: int(svg.get(side)) for side in ("width", "height")}
    assert forms["image/png"].startswith(b"\x89PNG")


def test_human_mode_prints_each_step(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", ModuleType("ipykernel"))  # a script may import it too
    env = gym.make("AcesUp-v0", render_mode="human")
    env.reset(seed=0)
    play(env, "deal")
    captions = [line for line in capsys.readouterr().out.splitlines() if "stock" in line]
    assert captions == ["score 0   stock 48", "score 0   stock 44   last move deal"]


def test_a_batch_draws_each_game():
    envs = gym.make_vec("AcesUp-v0", 2, render_mode="rgb_array")
    env = gym.make("AcesUp-v0", render_mode="rgb_array")
    envs.reset(options={"deal": [4, 5]})
    env.reset(options={"deal": 5})
    assert np.array_equal(envs.render()[1], env.render())


def test_record_video(tmp_path):
    moviepy = pytest.importorskip("moviepy", reason="the video extra is not installed")
    env = gym.wrappers.RecordVideo(gym.make("AcesUp-v0", render_mode="rgb_array"), str(tmp_path / "videos"))
    env.reset(seed=0)
    for _ in range(5):
        play(env, "deal")
    env.close()
    with moviepy.VideoFileClip(next(tmp_path.glob("videos/*.mp4"))) as clip:
        assert clip.duration == pytest.approx(3, abs=0.6)
