"""The pages of docs/reference, from docstrings and from `--help`. What they list is what is promised to users."""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import typer

from patience_agents.cli.main import app
from patience_gym import rules
from patience_gym.games import SHIPPED, dominances
from patience_gym.rules.kinds import KINDS

MARK = "<!-- Written by docs/generate.py. -->"


class Page(NamedTuple):
    title: str
    module: str  # where a name with no colon is
    names: str  # a name may be followed by the members to show, in brackets
    introduction: str = ""


TABLE_MEMBERS = " ".join(name for name in vars(rules.Table) if not name.startswith("_") and name != "where")
PAGES = {
    "environments": Page(
        "Environments",
        "patience_gym",
        """
        patience_gym.env:PatienceEnv(reset step render action_masks position states starts save_state restore_state
            reshuffle_unseen)
        patience_gym.vector:PatienceVectorEnv(reset step render action_masks positions states starts)
        Position(cards) parse_cards parse_deck sample_legal Game(step_limit pack parse_deck rule_sheet)
        wrappers.MaskInObservation wrappers.TextGame(reset step) patience_agents:make_vec_env
        """,
        "`patience_gym.GAMES` maps each registered id to its `Game`. `patience_gym.__version__` is the version.",
    ),
    "search": Page(
        "Search",
        "patience_gym",
        """
        Simulator(from_observations observe legal step play_out afterstates relabel view views)
        States(scores terminated won positions) View
        patience_gym.simulator:Afterstates patience_gym.simulator:PlayOut
        patience_agents:SearchAgent patience_agents.search.beam:LineEnds patience_agents:RolloutAgent
        """,
    ),
    "agents": Page(
        "Agents",
        "patience_agents",
        """
        load_agent Agent(predict probabilities action_values values) Player LanguageAgent as_module save_agent
        CardNetwork CardEncoder(pool) CardPolicy MovePolicy PlainPolicy
        """,
    ),
    "evaluation": Page(
        "Evaluation",
        "patience_agents",
        """
        evaluate Evaluation(row) compare
        Comparison(rows verdict evaluations comparisons difference against parting_deals game replay review to_frame
            across_seeds to_latex plot_headline plot_win_rates plot_scores plot_differences plot_learning_curves save
            load)
        patience_agents.evaluation.differences:Difference
        collect_games patience_agents.experiments.datasets:Steps record_dataset
        """,
    ),
    "training": Page(
        "Training",
        "patience_agents",
        """
        train benchmark sweep Design patience_agents.training.design:Transitions
        Learner(learn player weights state restore) Tally
        """,
    ),
    "solver": Page(
        "Solver",
        "patience_agents",
        """
        solve solve_many Solution(proven as_json) Budget find_losing_move patience_agents.solving.hindsight:LosingMove
        pysol_deck read_decks read_board
        """,
    ),
    "practice": Page(
        "Playing and reviewing",
        "patience_agents",
        """
        open_table patience_agents.practice.widget:TableWidget(position game play) play rules
        RecordedGame(moments save load) patience_agents.storage.recording:Moment Replay(save_gif)
        review_game Review(judge values turns worst disagreements to_frame)
        patience_agents.reports.review:Turn patience_agents.reports.review:Disagreement
        """,
    ),
    "rules": Page(
        "Writing a game",
        "patience_gym.rules",
        f"""
        patience_gym:register patience_gym.testing:check_game Rules Option RulesError
        patience_gym.games:Building patience_gym.games:Clearing patience_gym.games.stacking:Stacking
        Table({TABLE_MEMBERS})
        rank suit high_rank rank_above is_red make_card card_named safe needless hopeless hopeless_start Unseen(beneath)
        """,
        "`patience_gym.rules` has the ranks `ACE` (0), `JACK`, `QUEEN` and `KING` (12), and the suits `CLUBS`, "
        "`DIAMONDS`, `HEARTS` and `SPADES`. It also has `STOCK`, `AWAY` and `UNLIMITED`. "
        "The class of each shipped game is in `patience_gym.games`, under its id without `-v0`.",
    ),
}


class Entry(NamedTuple):
    name: str
    module: str | None  # None for a member of a class
    value: Any

    @property
    def parameters(self) -> list[inspect.Parameter] | None:
        """None for what users do not call: a property, or a class that is only returned or extended."""
        if not callable(self.value) or (inspect.isclass(self.value) and "Args:" not in self.docstring):
            return None
        parameters = inspect.signature(self.value).parameters.values()
        return [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]

    @property
    def docstring(self) -> str:
        return inspect.cleandoc(self.value.__doc__ or "")


def entries(page: Page) -> Iterator[Entry]:
    for path, members in re.findall(r"([\w.:]+)(?:\((.*?)\))?", page.names, re.DOTALL):
        path = path if ":" in path else f"{page.module}:{path}"
        module, _, name = path.replace(":", ".").rpartition(".")
        value = resolve_name(path)
        yield Entry(name, module, getattr(value, "py_func", value))
        for member in members.split():
            own = getattr(value, member)
            is_property = isinstance(own, property | cached_property)
            yield Entry(f"{name}.{member}", None, own if is_property else getattr(own, "py_func", own))


def markdown(docstring: str) -> str:
    """Turn a docstring in Google's style into paragraphs, lists and code."""
    blocks = []
    for block in docstring.split("\n\n"):
        heading, _, body = block.partition("\n")
        if block.startswith((">>>", "    ")):
            blocks.append(f"```text\n{inspect.cleandoc(chr(10) + block)}\n```")
        elif heading.endswith(":") and body.startswith("    "):
            items = [" ".join(item.split()) for item in re.split(r"\n {4}(?=\S)", body)]
            text = " ".join(items) if heading == "Returns:" else "\n".join(map(list_item, items))
            blocks.append(f"**{heading.replace('Args', 'Arguments').removesuffix(':')}**\n\n{text}")
        else:
            blocks.append(block)
    # Text such as <think> outside code would be taken for HTML.
    return re.sub(r"(```.*?```|`.*?`)|<", lambda found: found[1] or "&lt;", "\n\n".join(blocks), flags=re.DOTALL)


def list_item(item: str) -> str:
    names, _, meaning = item.partition(": ")
    quoted = ", ".join(f"`{name}`" for name in re.findall(r"[^,( ][^,(]*(?:\(.*?\))?", names))
    return f"- {quoted}: {meaning}"


def section(entry: Entry) -> str:
    parts = [f"{'##' if entry.module else '###'} `{entry.name}`"]
    if entry.parameters is not None:
        called = f"{entry.module}.{entry.name}" if entry.module else entry.name.rpartition(".")[2]
        signature = re.sub(r"=\(.{100,}?\)", "=...", str(inspect.Signature(entry.parameters)))  # a whole pack
        parts.append(f"```py\n{called}{signature}\n```")
    elif entry.module:
        parts.append(f"This class is in `{entry.module}`.")
    return "\n\n".join([*parts, markdown(entry.docstring)])


def kinds_of_move() -> str:
    lines = ["## Kinds of move", "", "They are in `patience_gym.rules`.", ""]
    lines += ["| kind | name | meaning | what it asks of the class |", "| --- | --- | --- | --- |"]
    for kind in KINDS:
        members = ", ".join(f"`{name}`" for name in kind.asks_for if name != "moves")
        lines.append(f"| `{kind!r}` | `{kind.notation}` | {kind.meaning} | {members} |")
    return "\n".join(lines)


def dominances_page() -> str:
    safe_cards = " and ".join(f"`{one.__name__}`" for one in dominances.SAFE_CARDS)
    parts = [
        f"{MARK}\n# Dominances",
        "These are in `patience_gym.games.dominances`, and any game may [claim](../claims.md#dominances) them. "
        f"`SAFE_CARDS` is a tuple of {safe_cards}. A card goes up when it is played to a foundation.",
    ]
    for name, one in vars(dominances).items():
        if hasattr(one, "dominance"):
            kind = f"is `@{one.dominance}`" if hasattr(rules, one.dominance) else "makes some positions count as one"
            users = [game.id for game in SHIPPED if one in game.dominances]
            parts += [f"## `{name}`", inspect.getdoc(one), f"It {kind}. It is used only in a game where:"]
            parts.append("\n".join(f"- {condition.__doc__}" for condition in one.preconditions))
            parts.append(f"The games that claim it are: {', '.join(users)}.")
    return "\n\n".join(parts) + "\n"


def commands_page() -> str:
    parts = [
        f"{MARK}\n# Commands",
        "Progress goes to standard error. Bad input gets one line there, and the exit status 2. "
        "Each command but `cite` is also a Python function of the same name in `patience_agents`.",
    ]
    for name, command in typer.main.get_command(app).commands.items():
        lines = ["| argument | meaning |", "| --- | --- |"]
        for parameter in command.params:
            flag = parameter.opts[0]
            usage = f"{flag} {parameter.metavar or ''}" if flag.startswith("-") else parameter.metavar or flag.upper()
            if parameter.nargs == -1:
                usage += "..."
            default = f" By default, {parameter.default}." if parameter.default and not parameter.required else ""
            lines.append(f"| `{usage.strip()}` | {parameter.help.replace('<', '&lt;')}{default} |")
        parts += [f"## `patience-gym {name}`", command.help, "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def pages() -> dict[str, str]:
    """Return the text of each page, by its file's stem."""
    texts = {"commands": commands_page(), "dominances": dominances_page()}
    for stem, page in PAGES.items():
        parts = [f"{MARK}\n# {page.title}", page.introduction, *map(section, entries(page))]
        if stem == "rules":
            parts.insert(2, kinds_of_move())
        texts[stem] = "\n\n".join(filter(None, parts)) + "\n"
    return texts
