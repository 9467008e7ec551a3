"""Docs, notebooks and benchmark scripts still match the code."""

import inspect
import re
import runpy
import shlex
import subprocess
import sys

import api
import pytest
import typer

import patience_agents
import patience_gym
from command_line import run_command
from helpers import ROOT
from patience_agents.cli.citing import DEALS
from patience_agents.cli.main import app

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


def test_generated_pages_are_current():
    for path, content in runpy.run_path(str(ROOT / "docs/generate.py"))["files"]().items():
        assert path.read_text("utf-8") == content, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text("utf-8")
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"^(?:\.venv/bin/)?patience-gym (.*)", text.replace("\\\n", " "), re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


def blocks(page, language):
    pattern = rf"^(<!-- not run: .+ -->\n)?```{language}\n((?s:.*?))^```"
    return [code for excuse, code in re.findall(pattern, page.read_text("utf-8"), re.MULTILINE) if not excuse]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
@pytest.mark.slow
def test_python_blocks_run_in_order(page, tmp_path):
    code = "\n".join(blocks(page, "python"))
    code = re.sub(r"steps=\d+_000", "steps=5000", re.sub(r"deals=\d+_000", "deals=100", code))
    (tmp_path / "page.py").write_text(code, "utf-8")
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert "Warning" not in result.stderr


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "toml")], ids=lambda text: text[:20])
def test_toml_blocks_run_as_experiments(text, tmp_path):
    """With fewer steps and deals."""
    (tmp_path / "experiment.toml").write_text(re.sub(r"(?m)^(steps|deals) = [\d_]+", r"\1 = 50", text))
    outcome = patience_agents.sweep(tmp_path / "experiment.toml", tmp_path / "out", workers=1, progress=False)
    assert (bool(outcome.rows), outcome.failures) == (True, [])


def test_every_stored_figure_is_shown():
    marks = re.findall(r"<!-- (?:table|picture): ([\w-]+)", "".join(page.read_text("utf-8") for page in PAGES))
    assert set(marks) == {path.stem for path in ROOT.glob("benchmarks/figures/*.json")}


def test_the_reference_lists_every_public_name():
    text = "".join(api.pages().values())
    internal = {"wrappers", "Move", "CardMove"}  # a module, and the types of `Game.actions`
    for name in {*patience_agents.__all__, *patience_gym.__all__, *patience_gym.rules.__all__} - internal:
        assert re.search(rf"`(patience_gym\.)?{name}`", text), name


def test_the_reference_gives_every_argument_and_result():
    lacking = []
    for entry in (entry for page in api.PAGES.values() for entry in api.entries(page)):
        needed = [r"\w"]
        for one in entry.parameters or ():
            if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                needed.append(rf"\b{one.name}\b")
        if inspect.isroutine(entry.value) and callable(entry.value) and entry.value.__annotations__["return"]:
            needed.append("[Rr]eturn|Yield")
        lacking += [(entry.name, words) for words in needed if not re.search(words, entry.docstring)]
    assert lacking == []


def test_cite_plays_the_deals_of_the_main_table():
    rows = re.findall(r"\(docs/games/([\w-]+)\.md\)[\w, ]* \| ([\d,]+) \|", (ROOT / "README.md").read_text("utf-8"))
    in_table = {game: int(deals.replace(",", "")) for game, deals in rows}
    assert in_table.items() <= DEALS.items()
    assert in_table.keys() >= {"AcesUp-v0", "Klondike-v0"}
    assert DEALS.keys() == {game.id for game in patience_gym.games.SHIPPED}


def test_cite_prints_the_figures_of_compare_and_the_versions():
    status, output, _ = run_command("cite", "random", "patience_gym:UpAndUpStock-v0", "--deals", 200)
    greedy, own = (patience_agents.evaluate(name, "UpAndUpStock-v0", 200).win_rate for name in ("greedy", "random"))
    cells = [cell.split(" [")[0] for cell in output.splitlines()[2].strip("| ").split(" | ")]
    figures = [f"{100 * greedy:.2f}", "random", f"{100 * own:.2f}", f"{100 * (own - greedy):+.2f}"]
    assert (status, cells) == (0, ["UpAndUpStock-v0", "200", "win rate, %", *figures])
    assert f"patience-gym {patience_gym.__version__}" in output
    assert "did you mean 'AcesUp-v0'" in run_command("cite", "random", "AcesUp").errors


def test_the_citation_has_this_version():
    assert f"version: {patience_gym.__version__}\ndate-released: " in (ROOT / "CITATION.cff").read_text("utf-8")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_notebooks_run_and_are_stored_with_pictures(path, tmp_path, monkeypatch):
    import nbclient
    import nbformat

    def pictures():
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
        return sum(any(kind.startswith("image/") for kind in output.get("data", ())) for output in outputs)

    monkeypatch.setenv("PATIENCE_QUICK", "1")
    notebook = nbformat.read(path, 4)
    stored = pictures()
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    assert pictures() == stored > 0


def run_script(name, *arguments, prelude=""):
    code = f"{prelude}\nimport runpy; runpy.run_path({name!r}, run_name='__main__')"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=ROOT / "benchmarks", capture_output=True, text=True, check=False
    )


def test_the_soak_passes_and_can_fail():
    assert "every invariant held" in run_script("soak.py", "--steps", "2000000").stdout
    miscounting = """
from patience_gym.engine.batch import Engine
step = Engine.step
Engine.step = lambda *args, **kwargs: (result := step(*args, **kwargs))._replace(rewards=2 * result.rewards)
"""
    assert "broken invariant: the reward" in run_script("soak.py", "--steps", "2000000", prelude=miscounting).stderr


def test_a_missing_peer_is_reported_as_missing():
    arguments = ["--only", "peers", "--rounds", "1", "--seconds", "0.01"]
    output = run_script("speed.py", *arguments, prelude="import sys; sys.modules['jax'] = None").stdout
    assert "| Pgx Kuhn poker | missing |" in output
    assert re.search(r"\| one CartPole \| \d", output)
