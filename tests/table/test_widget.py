"""The table in a notebook, under a host as strict as VS Code and Colab together."""

import json
import threading

import pytest
from comm.base_comm import BaseComm
from IPython.core.formatters import DisplayFormatter
from playwright.sync_api import expect

from patience_agents import compare, open_table

expect.set_options(timeout=120_000)  # an agent may have to compile

# As in VS Code, the frame has neither allow-forms nor allow-modals.
SANDBOX = "allow-scripts allow-same-origin allow-downloads"
FRAME = f'<iframe sandbox="{SANDBOX}" width="1000" height="900" srcdoc="<main></main>"></iframe>'

# What anywidget does in a page, with `toKernel` in place of a connection.
HOST = """async ({ traits, classes }) => {
  const listeners = {};
  const emit = (event, content) => listeners[event]?.forEach(listener => listener(content));
  const model = {
    get: name => traits[name],
    on: (event, listener) => (listeners[event] ??= new Set()).add(listener),
    off: (event, listener) => listeners[event].delete(listener),
    send: content => toKernel(content).then(deliver),
  };
  window.deliver = messages => messages.forEach(({ method, state, content }) => {
    if (method === "custom") return emit("msg:custom", content);
    Object.assign(traits, state);
    Object.keys(state).forEach(name => emit(`change:${name}`));
  });
  document.head.appendChild(document.createElement("style")).textContent = traits._css;
  const el = document.querySelector("main");
  el.className = classes;
  const module = await import(URL.createObjectURL(new Blob([traits._esm], { type: "text/javascript" })));
  module.default.render({ model, el });
}"""


class MainThreadComm(BaseComm):
    """Drops what any other thread sends, as Colab does."""

    def __init__(self, **options):
        self.outbox = []
        super().__init__(**options)

    def publish_msg(self, msg_type, data=None, **rest):
        if msg_type == "comm_msg" and threading.current_thread() is threading.main_thread():
            self.outbox.append(json.loads(json.dumps(data)))


class Host:
    """Shows a widget in a frame, and carries its messages. Those of the page wait while `is_busy` is set."""

    def __init__(self, page, widget, classes):
        self.widget = widget
        self.is_busy = False
        self.waiting = []
        self.asked = 0
        page.expose_function("toKernel", self._receive)
        page.set_content(FRAME)
        self.frame = page.main_frame.child_frames[0]
        widget.comm.outbox.clear()
        self.frame.evaluate(HOST, {"traits": json.loads(json.dumps(widget.get_state())), "classes": classes})

    def finish_cell(self):
        self.is_busy = False
        self.frame.evaluate("messages => deliver(messages)", self._answers())

    def _receive(self, content):
        self.asked += 1
        self.waiting.append(content)
        return [] if self.is_busy else self._answers()

    def _answers(self):
        comm = self.widget.comm
        while self.waiting:
            data = {"method": "custom", "content": self.waiting.pop(0)}
            comm.handle_msg({"content": {"data": data}, "buffers": []})
        answers = comm.outbox
        comm.outbox = []
        return answers


@pytest.fixture
def show(browser, monkeypatch):
    """Opens a table under a `Host`. It fails on any error in the page, such as one about the sandbox."""
    monkeypatch.setattr("comm.create_comm", MainThreadComm)
    problems = []
    with browser.new_page(reduced_motion="reduce") as page:
        page.on("pageerror", problems.append)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.clock.install()
        yield lambda classes="", **start: Host(page, open_table("AcesUp-v0", hints="greedy", **start), classes)
    assert problems == []


def test_agents_work_shows_with_no_message_from_their_thread(show):
    host = show(lesson=1, agents="greedy", delay=0.05)
    frame = host.frame
    expect(frame.locator(".felt .badge").first).to_be_visible()
    frame.get_by_role("button", name="Hint").click()
    expect(frame.locator(".hint")).to_be_visible()
    frame.get_by_role("button", name="Let it play").click()
    expect(frame.locator(".won")).to_be_visible()

    # Once the agents have finished, the kernel is left alone.
    frame.page.clock.run_for(1000)
    asked = host.asked
    frame.page.clock.run_for(10_000)
    assert host.asked == asked


def test_a_move_from_a_cell_shows_and_so_does_what_the_agent_makes_of_it(show):
    host = show(deal=5, agents="greedy")
    expect(host.frame.locator(".felt .badge").first).to_be_visible()
    host.widget.play("deal")
    host.finish_cell()
    expect(host.frame.locator(".score")).to_contain_text("1 move")
    expect(host.frame.locator(".felt .badge").first).to_be_visible()


def test_the_deal_box_and_the_rule_sheet_need_no_form_or_dialog(show):
    host = show(deal=5)
    box = host.frame.get_by_label("number of the deal")
    box.fill("7")
    box.press("Enter")
    expect(host.frame.locator(".heading")).to_contain_text("deal 7")
    host.frame.get_by_text("Rules and controls").click()
    with host.frame.page.expect_download() as download:
        host.frame.get_by_role("link", name="Save the rules").click()
    assert "The rules of Aces Up" in download.value.path().read_text("utf-8")


def test_a_table_behind_a_running_cell_says_so_until_it_is_answered(show):
    host = show(deal=5)
    host.frame.get_by_role("button", name="Hint").click()
    expect(host.frame.locator(".hint")).to_be_visible()
    host.is_busy = True
    host.frame.get_by_role("button", name="New deal").click()
    host.frame.page.clock.run_for(5000)
    notice = host.frame.get_by_text("when any running cell has finished")
    expect(notice).to_be_visible()
    host.finish_cell()
    expect(notice).to_have_count(0)
    assert host.widget.game.start != {"deal": 5}


def test_a_saved_table_shows_its_cards_and_says_how_to_play(show):
    host = show("jupyter-widgets-disconnected", deal=5, agents="greedy")
    expect(host.frame.locator('.felt [data-name="8D"]')).to_be_visible()
    host.frame.page.clock.run_for(10_000)
    text = host.frame.locator("main").inner_text()
    assert "Run this cell to play" in text
    assert "running" not in text
    assert host.frame.get_by_role("button").count() == 0
    assert host.asked == 0


def test_a_table_whose_kernel_was_restarted_becomes_a_saved_one(show):
    host = show(deal=5)
    host.frame.get_by_role("button", name="Hint").click()
    expect(host.frame.locator(".hint")).to_be_visible()
    host.frame.evaluate("() => { toKernel = () => { throw new Error('Cannot send'); }; }")  # as JupyterLab does
    host.frame.page.keyboard.press("d")
    expect(host.frame.locator(".saved")).to_contain_text("Run this cell to play")


def test_a_table_has_a_picture_of_its_position_beside_the_widget():
    table = open_table("AcesUp-v0", deal=5)
    before, metadata = DisplayFormatter().format(table)
    assert set(before) == {"application/vnd.jupyter.widget-view+json", "image/png", "text/plain"}
    assert "Run this cell to play" in before["text/plain"]
    assert metadata["image/png"]["width"] > 0
    table.play("deal")
    after, _ = DisplayFormatter().format(table)
    assert after["image/png"] != before["image/png"]


def test_a_replay_shows_pictures_only_where_its_frame_is_removed(browser):
    replay = compare({"<i>a": "greedy", "b": "random"}, "AcesUp-v0", 1).replay(0)
    with browser.new_page(offline=True) as page:
        page.set_content(replay._repr_html_())
        assert page.locator("img:visible").count() == 0
        page.evaluate("document.querySelectorAll('iframe, style').forEach(element => element.remove())")
        widths = page.locator("img:visible").evaluate_all("images => images.map(image => image.naturalWidth)")
        assert widths == [500, 500]
        assert "<i>a: lost after" in page.locator("body").inner_text()
