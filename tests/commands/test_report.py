"""The report and the notebook replay, in a real browser."""

import re
import shutil

from playwright.sync_api import expect

from patience_agents import benchmark, compare, train
from patience_gym import Game

NAME = "<img src=x onerror=alert(1)><!--<script>&amp;"


def test_the_report_works_offline_on_a_phone(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("UpAndUpStock-v0", NAME, steps=2000, progress=False)
    benchmark("UpAndUpStock-v0", agents=["greedy", NAME], deals=50, bound=True, workers=1, progress=False)
    alone = shutil.move("results/report.html", tmp_path / "report.html")
    page = browser.new_page(viewport={"width": 360, "height": 700}, offline=True)
    requests = []
    problems = []

    def note_dialog(dialog):
        problems.append(dialog)
        dialog.dismiss()

    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", problems.append)
    page.on("dialog", note_dialog)
    page.goto(alone.as_uri())

    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    assert f"{NAME} (seed 0)" in page.locator("tbody th").all_inner_texts()
    replay = page.locator(".replay").first
    assert f"{NAME} (seed 0)" in replay.locator("b").all_inner_texts()
    before = replay.locator(".felt").first.inner_html()
    replay.locator(".forward").click()
    assert replay.locator(".felt").first.inner_html() != before
    replay.locator("input").press("End")
    assert sorted(note.split()[0] for note in replay.locator(".note").all_inner_texts()) == ["lost", "won"]
    replay.locator(".parting").click()
    parting = replay.locator(".parting").inner_text()
    for note, turn in zip(*(replay.locator(part).all_inner_texts() for part in (".note", ".turn")), strict=True):
        assert re.fullmatch(rf"before {parting} of \d+, where they part", note)
        assert turn.lower().startswith(f"{parting}:")
    assert not re.search(r"\w>\w", replay.inner_text())
    replay.locator(".worst").first.click()
    assert "Better was" in replay.locator(".turn").first.inner_text()
    for part in (".felt", ".turn", ".moves thead"):
        expect(replay.locator(part).first).to_be_in_viewport(ratio=0.99)
    assert replay.locator(".felt .badge").count() > 0
    assert replay.locator(".felt :is(.pointed, .pointed-to)").count() > 0
    assert NAME in replay.locator(".disagreements li").first.inner_text()
    assert page.locator(".verdict").bounding_box()["y"] < page.locator("table").first.bounding_box()["y"]
    assert problems == []
    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()]


def test_the_report_gives_the_games_own_step_limit(tmp_path, monkeypatch):
    result = compare({"greedy": "greedy"}, "AcesUp-v0", 1)
    monkeypatch.setattr(Game, "step_limit", 4000)  # as in Spider, whose report takes far longer
    page = (result.save(tmp_path) / "report.html").read_text("utf-8")
    assert re.findall(r"reaches (\S+) steps", page) == ["4,000"]


def test_a_notebook_replay_steps_with_no_kernel(browser):
    page = browser.new_page(offline=True)
    page.set_content(compare({"a": "greedy", "b": "random"}, "AcesUp-v0", 1).replay(0)._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("input").press("ArrowRight")
    assert [note[:16] for note in frame.locator(".note").all_inner_texts()] == ["before move 2 of"] * 2
    page.evaluate("document.body.dataset.jpThemeLight = 'false'")
    expect(frame.locator(".replay")).to_have_css("color-scheme", "dark")
