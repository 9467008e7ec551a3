"""The table in Chromium: as a page, and inside JupyterLab."""

import json
import os
import re
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack
from html import escape

import nbformat
import numpy as np
import pytest
from controllers import ACES, MARKUP, SPIDER, new_controller, served, spider
from playwright.sync_api import expect

from patience_agents import Budget, solve
from patience_gym import Position, register
from patience_gym.cards import NAMES
from patience_gym.games import SHIPPED, AcesUp

expect.set_options(timeout=120_000)  # an agent may have to compile

pytestmark = pytest.mark.slow
HIDDEN_BY_BADGES = """() => {
  const boxes = parts => [...document.querySelectorAll(parts)].map(one => one.getBoundingClientRect().toJSON());
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const badges = boxes(".felt .badge");
  return boxes(".felt :is(.rank, .corner)").filter(mark => badges.some(badge => meet(mark, badge))).length;
}"""


@pytest.fixture
def visit(browser):
    """Opens a table. It fails if a page has an error, opens a dialog, or asks for anything from elsewhere."""
    problems = []
    with ExitStack() as stack:

        def visit(controller, width=1100, height=1000, **options):
            controller.coach._has_hinted = True  # So no agent compiles for a game in which no hint is asked for.
            server = stack.enter_context(served(controller))
            page = stack.enter_context(browser.new_page(viewport={"width": width, "height": height}, **options))
            page.on("pageerror", problems.append)
            page.on("console", lambda message: problems.append(message.text))
            page.on("dialog", lambda dialog: (problems.append(dialog), dialog.dismiss()))
            own = "data:", server.url.partition("?")[0]
            page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
            page.emulate_media(reduced_motion="reduce")
            page.goto(server.url)
            page.wait_for_selector(".felt .card")
            return page

        yield visit
    assert problems == []


def card(page, name):
    """The card with a name, such as "7H", or at a place and a height, such as "3:5"."""
    return page.locator(f'.felt :is([data-name="{name}"], [data-card="{name}"])').first


def grip(element):
    """Its corner, which shows even if it is covered."""
    box = element.bounding_box()
    return box["x"] + 10, box["y"] + 10


def place(page, name):
    cards = page.locator(f'.felt .card[data-place="{name}"]:not(.small, .covered, .buried, .back)')
    return cards.first if cards.count() else page.locator(f'.felt .slot[data-place="{name}"]')


def pause(page):
    """Wait until the next click cannot be taken for the second of a double click."""
    page.wait_for_timeout(450)


def click(page, element):
    """Make a single click, even in the place of the last."""
    if getattr(page, "last_click", None) == grip(element):
        pause(page)
    page.last_click = grip(element)
    page.mouse.click(*page.last_click)


def drag(page, source, target):
    page.mouse.move(*grip(source))
    page.mouse.down()
    page.mouse.move(*grip(target), steps=2)
    page.mouse.up()


def has_played(page, moves):
    expect(page.locator(".score")).to_contain_text(f"· {moves} move")


@pytest.mark.parametrize(("game", "width"), [("AcesUp-v0", 1100), ("Klondike-v0", 360), ("Pyramid-v0", 1100)])
def test_a_game_is_won_by_mouse(visit, game, width):
    solutions = ((deal, solve(game, deal=deal, budget=Budget(300_000))) for deal in range(1, 20))
    deal, solution = next((deal, line) for deal, line in solutions if line.status == "won")
    controller = new_controller(game, options={"shortcuts": True} if game == "Klondike-v0" else {}, deal=deal)
    page = visit(controller, width)
    for count, name in enumerate(solution.moves, 1):
        if controller.state["can_finish"]:
            page.get_by_role("button", name="Finish it").click()
            break
        board = controller.state["board"]
        (routes,) = (move["routes"] for move in board["moves"] if move["name"] == name)
        moved, targets = next(iter(routes.items()), (None, None))
        if not routes:
            click(page, place(page, "stock"))
        elif name == "deal":
            page.get_by_role("button", name="Turn the stock").click()
        elif count % 2 or moved in board["clicks"]:
            drag(page, card(page, moved), place(page, targets[-1]))
        else:
            click(page, card(page, moved))
            click(page, place(page, targets[-1]))
        has_played(page, count)
        assert controller.table.played[-1] == name
    expect(page.locator(".won")).to_contain_text("Won")


@pytest.mark.parametrize("width", [1100, 360])
def test_runs_move_by_their_place_and_keep_their_elements(visit, width):
    controller = new_controller(SPIDER, position=spider("<7H> 7H 6H 5H", "9C 7H 6H", "8C", "8H"))
    page = visit(controller, width)
    assert len({page.locator(f'.slot[data-place="{pile}"]').bounding_box()["y"] for pile in range(10)}) == 1
    held = card(page, "0:1").element_handle()
    click(page, card(page, "0:1"))
    assert [one.get_attribute("data-card") for one in page.locator(".selected").all()] == ["0:1", "0:2", "0:3"]
    click(page, card(page, "2:0"))
    has_played(page, 1)
    assert held.get_attribute("data-card") == "2:1"  # So it glides there, and the 7H that it uncovered does not.

    gap = place(page, 7).bounding_box()
    drag(page, card(page, "1:1"), place(page, 7))
    has_played(page, 2)
    assert controller.table.played == ["1>3", "2>gap:2"]
    assert card(page, "4:0").bounding_box()["x"] == gap["x"]
    assert card(page, "4:1").get_attribute("aria-label") == "6 of hearts, pile 8"
    caption = page.locator(".caption").get_by_text("8", exact=True).bounding_box()
    assert gap["x"] < caption["x"] < gap["x"] + gap["width"]
    drag(page, card(page, "4:1"), card(page, "0:0"))
    expect(page.locator(".news")).to_contain_text("Last move: 6♥ (pile 8) to 7♥ (pile 1).")


def test_klondike_by_hand_with_clicks_and_keys(visit):
    def fan():
        return [one.get_attribute("data-name") for one in page.locator(".fanned").all()]

    controller = new_controller("Klondike-v0", deal=11)
    page = visit(controller, 1366, 650)
    buttons = [button.bounding_box() for button in page.locator(".tools button").all()]
    page.keyboard.press("D")  # with nothing clicked first
    has_played(page, 1)
    assert sorted(fan()) == sorted(controller.table.env.position.piles[7][-3:-1])
    page.keyboard.press("u")
    has_played(page, 0)

    place(page, "stock").dblclick()
    card(page, "AH").dblclick()
    has_played(page, 2)
    card(page, "AH").dblclick()
    card(page, "2H").click()
    has_played(page, 3)
    assert controller.table.played == ["deal", "AH>f", "2H>f"]

    assert page.locator(".small").count() == 0
    page.get_by_role("switch", name="Seen cards").click()
    expect(page.locator(".small")).to_have_count(6)

    controller.act(controller.begin, {"position": only_resigning_is_left()})
    expect(page.get_by_role("button", name="Resign").first).to_be_enabled()
    assert [button.bounding_box() for button in page.locator(".tools button").all()] == buttons


def only_resigning_is_left():
    rest = [name for name in NAMES if name not in ("9C", "TD", "TH")]
    return Position([f"<{'> <'.join(rest)}> TD 9C", "TH", *[""] * 5])


def test_a_saved_game_is_offered_and_another_game_is_chosen(visit, tmp_path):
    first = new_controller("AcesUp-v0", deal=1, saves_in=tmp_path)
    first.act(first.play, "deal")
    first.close()
    page = visit(new_controller("AcesUp-v0", saves_in=tmp_path), 360, 640)
    expect(page.locator(".offer")).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Go on with it").click()
    has_played(page, 1)
    page.get_by_text("Other games").click()
    page.get_by_role("button", name="Golf", exact=True).first.click()  # Other tests register Golfs too.
    expect(page.locator("h2")).to_have_text("Golf")
    page.keyboard.press("d")
    has_played(page, 1)


def contrast(element):
    """Return WCAG's ratio for the colours of an element, which must be opaque."""
    opacity, *colours = element.evaluate(
        "one => ['opacity', 'color', 'backgroundColor'].map(name => getComputedStyle(one)[name])"
    )
    assert opacity == "1"
    channels = np.array([re.findall(r"\d+", colour) for colour in colours], float) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    darker, lighter = sorted(linear @ [0.2126, 0.7152, 0.0722] + 0.05)
    return lighter / darker


def test_dim_cards_and_every_theme_can_be_read(visit):
    def is_dark():
        assert contrast(page.locator(".practice")) > 7
        return (
            page.locator(".practice").evaluate("one => getComputedStyle(one).backgroundColor") != "rgb(255, 255, 255)"
        )

    page = visit(new_controller("Klondike-v0", options={"shortcuts": True}, deal=11), color_scheme="dark")
    assert min(contrast(page.locator(f".dim.suit-{suit}").first) for suit in "HS") >= 4.5
    assert is_dark()
    page.evaluate("document.body.dataset.jpThemeLight = 'true'")
    assert not is_dark()
    page.emulate_media(color_scheme="light")
    for theme in ("jpThemeLight = 'false'", "vscodeThemeKind = 'vscode-dark'"):
        page.evaluate(f"delete document.body.dataset.jpThemeLight; document.body.dataset.{theme}")
        assert is_dark()


def test_pointing_refusals_undo_and_reloading(visit):
    page = visit(new_controller("AcesUp-v0", position=ACES), 360, 640, has_touch=True)
    card(page, "AH").tap()
    assert [one.get_attribute("data-place") for one in page.locator(".target").all()] == ["3"]
    card(page, "4H").tap()
    expect(page.locator(".problem")).to_contain_text("only to an empty pile")
    page.get_by_role("button", name="Hint").click()
    expect(page.locator(".hint")).to_contain_text("Hint: discard 4♥. That uncovers A♣.")
    expect(card(page, "4H")).to_have_class(re.compile("pointed"))
    expect(page.locator(".hint")).to_be_in_viewport(ratio=0.99)
    pause(page)
    card(page, "4H").tap()
    has_played(page, 1)
    page.get_by_role("button", name="Undo").click()
    has_played(page, 0)
    page.reload()
    page.get_by_role("button", name="Redo").click()
    expect(card(page, "4H")).to_have_count(0)
    page.get_by_label("whose number it is").select_option("PySolFC")
    page.get_by_label("number of the deal").fill("24")
    page.keyboard.press("Enter")
    expect(page.locator(".heading")).to_contain_text("PySolFC's deal 24")


def test_moves_by_keyboard_with_labels(visit):
    def focus_after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.evaluate("document.activeElement.ariaLabel")

    controller = new_controller("AcesUp-v0", position=ACES)
    page = visit(controller)
    assert focus_after("ArrowRight") == "stock, 4 cards"
    assert focus_after("ArrowDown") == "ace of clubs, pile 1, under 1 card"
    assert focus_after("ArrowRight") == "9 of hearts, pile 2"
    assert focus_after("ArrowRight", "Enter", "ArrowRight") == "pile 4, empty, the selected card can go here"
    focus_after("Space")
    has_played(page, 1)
    assert focus_after("ArrowLeft", "ArrowLeft", "ArrowLeft") == "4 of hearts, pile 1"
    focus_after("M")
    has_played(page, 2)
    assert focus_after() == "ace of clubs, pile 1"
    focus_after("d", "u", "u", "r", "r")
    expect(page.locator(".practice")).to_have_attribute("data-version", "8")
    assert list(controller.table.current.line) == ["3>4", "1>x", "deal"]


def test_undo_brings_back_the_game_after_a_new_deal(visit):
    page = visit(new_controller("AcesUp-v0", position=ACES))
    card(page, "4H").dblclick()
    has_played(page, 1)
    page.get_by_role("button", name="New deal").click()
    has_played(page, 0)
    page.get_by_role("button", name="Undo").click()
    has_played(page, 1)
    expect(page.locator(".heading")).to_contain_text("your position")


def test_only_the_card_that_a_hint_names_is_marked(visit):
    def under_the_top_of_the_waste(view):
        return "9H>TC"

    controller = new_controller("Klondike-v0", hints=under_the_top_of_the_waste, deal=2)
    line = "AC>f AS>f AH>f 2C>f 2H>f 3C>f 4C>f 4S>5D 5C>f 3H>f 4H>f 6H>7S 5S>6H"
    for move in line.split():
        controller.act(controller.play, move)
    page = visit(controller)
    page.get_by_role("button", name="Hint").click()
    expect(page.locator(".hint")).to_contain_text("9♥ to 10♣")
    assert controller.table.env.position.piles[7][-2:] == ("9H", "3D")  # the waste
    in_the_list = page.locator('.small[data-name="9H"]')
    expect(in_the_list).to_have_class(re.compile("pointed"))
    assert page.locator(".pointed").count() == 1  # a ring on the 9H under the 3D would seem to be round the 3D
    in_the_list.click()
    expect(page.locator(".news")).to_contain_text("Last move: 9♥ to 10♣")


def test_the_lessons_lead_to_a_full_game(visit):
    page = visit(new_controller("AcesUp-v0", deal=1))
    page.get_by_label("Lesson 1").click()
    for number, cards in enumerate([["4H"], ["KD"], ["6S", "5C"], []], 1):
        expect(page.locator(".lesson")).to_contain_text(f"Lesson {number}:")
        for count, name in enumerate(cards, 1):
            pause(page)
            card(page, name).click()
            has_played(page, count)
        if not cards:
            place(page, "stock").click()
        page.get_by_role("button", name="Next lesson" if number < 4 else "Play a full game").click()
    expect(place(page, "stock")).to_have_text("48")


def test_watching_and_reviewing_two_agents(visit):
    controller = new_controller("AcesUp-v0", deal=3)
    page = visit(controller, 360, 700)
    page.get_by_label("agent", exact=True).select_option("random")
    page.get_by_label("second agent").select_option("planner")
    expect(page.locator(".opinions .value")).to_contain_text("%")
    assert page.locator(".moves tbody tr").count() == len(controller.table.legal)
    assert page.locator(".moves thead th").all_inner_texts()[1:] == [
        *("random", "planner", "preference, out of 100", "chance of winning")
    ]
    assert page.locator(".felt .chosen.agent-0").count() == page.locator(".felt .agent-1").count() == 1
    assert "%" not in page.locator(".felt").inner_text()
    assert page.evaluate(HIDDEN_BY_BADGES) == 0
    page.get_by_label("Step planner").click()
    has_played(page, 1)
    page.get_by_role("button", name="Let it play").first.click()
    expect(page.locator(".lost")).to_contain_text("Lost. Blocked")
    page.get_by_role("button", name="Review").click()
    expect(page.locator(".curve")).to_be_in_viewport(ratio=0.99)
    number = page.locator(".worst").inner_text().split()[-1]
    page.locator(".worst").click()
    expect(page.locator(".turn")).to_contain_text(re.compile(f"Move {number}: .* percentage points of winning chance"))
    expect(page.locator(".score")).to_contain_text(f"before move {number} of")
    for part in (".felt", ".turn", ".curve"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator(".felt :is(.pointed, .pointed-to)").count() > 0 < page.locator(".curve .cost").count()
    assert page.locator(".disagreements li").count() > 0
    page.get_by_role("button", name="Ask the solver").click()
    expect(page.locator(".hindsight")).to_contain_text("knows the unseen cards")


def test_users_text_stays_text(visit):
    marked = type("Marked", (AcesUp,), {"id": "Marked-v0", "title": MARKUP, "__doc__": f"{MARKUP}\n\n- `{MARKUP}`"})
    register(marked)
    page = visit(new_controller("Marked-v0", {MARKUP: "greedy"}, deal=1))
    page.get_by_text("Rules and controls").click()
    expect(page.locator(".opinion")).to_contain_text(MARKUP)
    assert page.locator("h2").inner_text() == MARKUP
    assert MARKUP in page.locator(".sheet b").all_inner_texts()
    with page.expect_download() as download:
        page.get_by_role("link", name="Save the rules").click()
    assert escape(MARKUP) in download.value.path().read_text()
    assert page.locator("main img").count() == 0


def test_every_game_fits_a_laptop_and_a_phone_and_its_rules_print_on_one_page(visit):
    for game in SHIPPED:
        page = visit(new_controller(game.id, deal=1), 1366, 650)
        felt = page.locator(".felt").bounding_box()
        assert felt["y"] + felt["height"] <= 650, game.id

        page.set_viewport_size({"width": 340, "height": 700})
        page.reload()
        page.wait_for_selector(".felt .card")
        boxes = page.eval_on_selector_all(".felt button", "all => all.map(one => one.getBoundingClientRect().toJSON())")
        felt = page.locator(".felt").bounding_box()
        assert all(box["width"] >= 22 and 0 < box["left"] < box["right"] < 340 for box in boxes), game.id
        assert max(box["bottom"] for box in boxes) < felt["y"] + felt["height"], game.id
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
        margins = dict.fromkeys(("top", "bottom", "left", "right"), "2cm")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter", margin=margins))) == 1
        page.close()


@pytest.fixture
def lab(tmp_path):
    """The address of a JupyterLab that has a notebook with a table."""
    cells = [
        "from patience_agents import open_table\n"
        "table = open_table('AcesUp-v0', lesson=1, agents='greedy', hints='greedy')\ntable",
        "from patience_gym import Position\nprint('played', *table.game.moves)\n"
        "table.position = Position(['AC 2C', 'AD 7C', 'AH', 'AS'])",
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel),
        tmp_path / "a.ipynb",
    )
    folders = {name: str(tmp_path / name) for name in ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")}
    token = secrets.token_hex()
    settings = ["--ip=127.0.0.1", "--port=0", "--no-browser", "--allow-root"]
    offline = ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    offline += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | folders | {"JUPYTER_TOKEN": token}
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *settings, *offline], cwd=tmp_path, env=environment
    ) as server:
        try:
            while not (found := [path for path in tmp_path.glob("*/jpserver-*.json") if path.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{json.loads(found[0].read_text())['port']}/lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()


def test_the_widget_in_jupyterlab(browser, lab, tmp_path):
    def run_cell(index):
        page.locator(".jp-Cell .cm-content").nth(index).click()
        page.keyboard.press("Control+Enter")

    def saved_cells():
        return [(cell.cell_type, cell.source) for cell in nbformat.read(tmp_path / "a.ipynb", 4).cells]

    cells = saved_cells()
    page = browser.new_page(viewport={"width": 1400, "height": 1500}, reduced_motion="reduce")
    page.goto(lab)
    expect(page.locator("#jp-main-statusbar")).to_contain_text("(ipykernel) | Idle")  # a cell run sooner is dropped
    run_cell(0)
    expect(page.locator(".felt .badge")).to_have_count(1)
    drag(page, card(page, "4H"), place(page, "discard"))
    expect(page.locator(".lesson")).to_contain_text("Lesson complete")
    controls = {
        "card": card(page, "AC"),
        "button": page.get_by_role("button", name="Hint"),
        "list": page.get_by_label("whose number it is"),
        "table": page.locator(".practice"),
    }
    for count, (name, control) in enumerate(controls.items(), 1):
        page.locator(".jp-Cell .cm-content").nth(1).click()
        page.keyboard.press("Control+End")
        page.keyboard.type(" ")  # something to save
        expect(page.locator(".jp-mod-dirty").first).to_be_visible()
        for keys in ("dd", "r", "x", "m", "M", "a"):  # delete, make raw, cut, make Markdown, merge and add a cell
            control.focus(timeout=5000)
            page.keyboard.type(keys)
        page.keyboard.press("Control+s")
        expect(page.locator(".jp-mod-dirty")).to_have_count(0, timeout=20_000)
        assert saved_cells() == [cells[0], ("code", cells[1][1] + " " * count)], name
    card(page, "3S").focus()
    page.keyboard.press("m")
    has_played(page, 2)
    page.get_by_role("button", name="Let it play").click()  # whose move comes from another thread
    expect(page.locator(".won")).to_be_visible()
    run_cell(1)
    expect(page.locator(".jp-OutputArea-output").last).to_contain_text("played 4>x 3>x 2>x")
    expect(card(page, "7C")).to_be_visible()
    page.keyboard.press("Control+s")
    expect(page.locator(".jp-mod-dirty")).to_have_count(0)
    page.reload()
    card(page, "2C").dblclick(timeout=120_000)
    has_played(page, 1)
    page.close()
