"""Write the games' pages and the reference from the code, and the figures that benchmarks/ has stored into their pages.

A test fails if any falls behind.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from pathlib import Path

import api

from patience_agents.storage.files import read_json, write_file
from patience_gym import GAMES, Game
from patience_gym.engine.observation import parts, space
from patience_gym.engine.render import slot_scene
from patience_gym.env import PatienceEnv
from patience_gym.games import CLASSICS, MAIN, RELATIVES, SHIPPED, SPIDERS
from patience_gym.rendering.svg import to_svg

DOCS = Path(__file__).parent
FIGURES = DOCS.parent / "benchmarks/figures"
FIGURE = re.compile(r"(<!-- (table|picture): ([\w-]+)(?:, (.*?))? -->\n).*?(<!-- end -->)", re.DOTALL)
MAIN_TABLE = re.compile(r"(?<=<!-- main table -->\n).*?(?=<!-- end -->)", re.DOTALL)
FAMILIES = {"main games": MAIN, "relatives": RELATIVES, "classics": CLASSICS, "Spiders": SPIDERS}
SPIDER_NOTE = """\
A card's name does not say which copy is meant, so [moves name a pile](../two-packs.md). A deck has 104 cards, and a
game is cut off after 4,000 steps."""
NOTES = {
    "AcesUp-v0": """\
Most published figures assume `lone_moves=False, forced_discards=True`. Each freedom matters to a player who knows the
stock: see [the results](../results.md#how-many-deals-can-be-won).

A `Position` may leave cards out, and they count as discarded. It must hold all four aces, and a stock of a
multiple of four cards, up to 48.""",
    "UpAndUp-v0": """\
The rules that this game comes from contradict themselves. They deal ten piles of one card each, yet use the whole pack,
deal all of it at the start and have no stock. Ten single cards already ascend, so that reading cannot be lost. The
option `cards` covers both readings and everything between; [the game with a stock](UpAndUpStock-v0.md) is the one in
which ten single cards make sense.

At 52 cards a random deal can almost never be won, so the headline figure is the mean score. A deck always has 52
cards, of which the first `cards` are dealt. A `Position` may leave cards out, and has no stock.""",
    "UpAndUpWinnable-v0": """\
These deals keep some of the runs of the won position that they came from, so figures on them say little about
[uniform deals](UpAndUp-v0.md).""",
    "FiringSquad-v0": """\
This is the game that PySolFC calls Firing Squad. In a `Position` and in the observation, the reserve is a fifth
pile.""",
    "Klondike-v0": """\
`shortcuts=True` is the game of the published records, in which going through the stock costs nothing. With
`shortcuts=False` it is PySolFC's Klondike by Threes, as dealt by hand; there `deal` keeps `resign` from being legal
only while it shows new cards.""",
    "KlondikeDraw1-v0": "With `shortcuts=False`, this is the game that PySolFC calls Klondike.",
    "FreeCell-v0": "This is PySolFC's FreeCell. Microsoft's deal 617 is `--pysol ms617`.",
    "Pyramid-v0": "This is the game that PySolFC calls Relaxed Pyramid.",
    "UpAndUpStock-v0": """\
This is the game that PySolFC calls Up and Up. A `Position` may leave cards out, but may not have an empty
pile while there is a stock.""",
    "Spider1Suit-v0": f"This is the game that PySolFC calls Spider (1 suit). {SPIDER_NOTE}",
    "Spider2Suits-v0": f"This is the game that PySolFC calls Spider (2 suits). {SPIDER_NOTE}",
    "Spider-v0": f"This is the game that PySolFC calls Spider. {SPIDER_NOTE}",
}


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (headings, ["---"] * len(headings), *rows))


def span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first} to {last}"


def actions(game: Game) -> Iterator[tuple[str, str, str]]:
    for meaning, group in groupby(range(len(game.moves)), lambda action: game.actions[action].kind.meaning):
        indices = list(group)
        shown = [f"`{game.moves[action]}`" for action in indices]
        if len(shown) > 3:
            shown[2:-1] = ["..."]
        yield span(indices[0], indices[-1]), ", ".join(shown), meaning


def observation(game: Game, kind: str) -> str:
    box = space(game.rules, kind)
    rows = []
    start = 0
    for part in parts(game.rules, kind):
        rows.append((span(start, start + part.size - 1), part.meaning))
        start += part.size
    return f'`observation="{kind}"` is {start} `{box.dtype}` values:\n\n{table(["index", "holds"], rows)}'


def places(game: Game) -> str:
    if not game.rules.EXTRA_PLACES:
        return " A place is one of the piles."
    groups = Counter(["pile"] * game.rules.RELATIONS.piles + list(game.rules.EXTRA_PLACES))
    listed = ", ".join(f"{size} {group}s" if size > 1 else f"the {group}" for group, size in groups.items())
    return f" The places, here and in a [`Position`](../reference/environments.md#position), are: {listed}."


def codes(game: Game) -> str:
    one_pack = "4 × rank + suit, counting ranks `A23456789TJQK` and suits `CDHS` from 0"
    if not game.pack.has_copies:
        return f"A card's code is {one_pack}."
    return f"A card's face is {one_pack}. Each copy has [a code of its own](../two-packs.md#how-copies-are-numbered)."


def variant_note(game: Game) -> str:
    """A variant's rule sheet opens with another game's name, which would puzzle a reader who is not told."""
    base = game.definition.__base__
    if base not in SHIPPED:
        return ""
    link = f"[{GAMES[base.id].title}]({base.id}.md)"
    return f"This is a variant of {link}. That game's rules come first, and then the changes.\n\n"


def index_page() -> str:
    rows = []
    for family, definitions in FAMILIES.items():
        for place, game in enumerate(GAMES[definition.id] for definition in definitions):
            cells = f"[{game.title}]({game.id}.md)", f"`{game.id}`", len(game.moves), game.headline.replace("_", " ")
            rows.append(("" if place else family, *cells))
    return f"""\
{api.MARK}
# The games

Each game's page has its rules, actions, observations and options.

{table(["family", "game", "id", "actions", "headline figure"], rows)}
"""


def page(game: Game) -> str:
    options = [(f"`{option.name}`", f"`{option.default!r}`", option.values, option.meaning) for option in game.options]
    order = parts(game.rules, "open")[-1]
    return f"""\
{api.MARK}
# {game.title}

`gym.make("patience_gym:{game.id}")`

![A game of {game.title} after a few moves](../images/{game.id}.svg)

## Rules

{variant_note(game)}{game.rule_sheet()}

{NOTES.get(game.id, f"This is the game that PySolFC calls {game.title}.")}

## Actions

{table(["action", "move", "meaning"], actions(game))}

## Observation

{codes(game)}
Parts that are given for each card are in the order of the codes.{places(game)}

{observation(game, "compact")}

{observation(game, "default")}

`observation="open"` adds {order.size} more: {order.meaning}.

## Reward

The change in score or, with `reward="win"`, 1 for the move that wins. [Environments](../environments.md) covers what
all games share: masks, `info`, resets and the step limit.

## Options

{table(["option", "default", "values", "meaning"], options)}
"""


def picture(game: Game) -> str:
    """The first deal from 5 on that lasts ten moves and, if the game has a long move, offers one then."""
    env = PatienceEnv(game.id, avoid_loops=False)
    long_moves = [action for action, move in enumerate(game.actions) if move.count > 1]
    for deal in count(5):
        env.reset(options={"deal": deal})
        for step in range(9):
            env.step(env.action_masks().nonzero()[0][-1 if step < 3 and game.rules.RESIGN < 0 else 0])
        offered = [action for action in long_moves if env.action_masks()[action]]
        if offered:
            env.step(offered[0])
        if not env.action_masks()[-1] and bool(offered) == bool(long_moves):
            break
    return to_svg(slot_scene(env.engine, 0)) + "\n"


def stored_rows(name: str) -> list[dict[str, str]]:
    """The rows of a stored table, by heading. The first cell is also under "name"."""
    stored = read_json(FIGURES / f"{name}.json")
    return [dict(zip(stored["headings"], row, strict=True), name=row[0]) for row in stored["rows"]]


def stored_figures() -> Iterator[tuple[str, str, str, str]]:
    """Each shipped agent's headline figure, as its game, the agent, the cell, and text that has the number of deals."""
    for game in MAIN:
        for row in stored_rows(f"agents-{game.id}"):
            deals, headline, *_ = row
            yield game.id, row["name"], row[headline], deals
    for row in stored_rows("relatives") + stored_rows("classics"):
        for agent in ("greedy", "ppo"):
            yield row["name"], agent, row[f"`{agent}`"], next(iter(row))
    for row in stored_rows("planners"):
        yield row["name"].split()[0], "planner", row["win rate, %"], row["deals"]
    default_effort = stored_rows("planner-klondike")[-1]
    yield "Klondike-v0", "planner", default_effort["win rate, %"], default_effort["deals"]
    for row in stored_rows("spider"):
        for agent in ("greedy", "ppo", "planner"):
            yield row["name"], agent, row[f"`{agent}`"], row["deals"]


def main_table() -> str:
    """The README's summary of docs/results.md. A cell names its deals if they are not those of its row."""
    figures = {}
    for game_id, agent, cell, deals in stored_figures():
        _, _, own_deals = cell.partition(" on ")
        figures[game_id, agent] = cell.partition(" ")[0], re.search(r"\d[\d,]*", own_deals or deals)[0]
    winnable = {}
    for name in ("winnable", "winnable-relatives", "winnable-classics"):
        winnable |= {row["name"]: row["winnable"] for row in stored_rows(name)}
    for row in stored_rows("winnable-spider"):
        lower_bound = re.search(r"\[([\d.]+%)", row["won in 3 CPU-seconds"])[1]
        winnable[GAMES[row["name"].strip("`")].title] = f"at least {lower_bound}"

    rows = []
    for game in (GAMES[definition.id] for definition in SHIPPED):
        _, deals = figures[game.id, "greedy"]
        is_for_score = game.headline == "mean_score"
        row = [f"[{game.title}](docs/games/{game.id}.md)" + (", mean score" if is_for_score else ""), deals]
        for agent in ("greedy", "ppo", "planner"):
            figure, own_deals = figures.get((game.id, agent), ("", deals))
            shown = f"{figure}%" if figure and not is_for_score else figure
            row.append(shown if own_deals == deals else f"{shown} on {own_deals}")
        rows.append([*row, winnable.get(game.title, "")])
    return table(["game", "deals", "`greedy`", "`ppo`", "`planner`", "winnable with every card known"], rows) + "\n"


def with_figures(path: Path) -> str:
    """The page, with what lies between each `<!-- table: name -->` or `<!-- picture: name, text -->` and its end."""

    def filled(marks: re.Match) -> str:
        start, kind, name, text, end = marks.groups()
        stored = read_json(FIGURES / f"{name}.json")
        image = (DOCS / f"images/{name}.png").relative_to(path.parent)
        shown = table(stored["headings"], stored["rows"]) if kind == "table" else f"![{text}]({image.as_posix()})"
        shown = re.sub(r"(?<=\d,) (?=[-+\d][\d.,]*\])", "\N{NO-BREAK SPACE}", shown)  # An interval stays on one line.
        return f"{start}{shown}\n\n<sub>`{stored['command']}` on {stored['hardware']}</sub>\n{end}"

    return FIGURE.sub(filled, MAIN_TABLE.sub(lambda _: main_table(), path.read_text("utf-8")))


def files() -> dict[Path, str]:
    games = [GAMES[definition.id] for definition in SHIPPED]
    pages = {DOCS / f"games/{game.id}.md": page(game) for game in games}
    pages[DOCS / "games/index.md"] = index_page()
    pages |= {DOCS / f"reference/{stem}.md": text for stem, text in api.pages().items()}
    pages |= {path: with_figures(path) for path in (DOCS.parent / "README.md", *DOCS.glob("*.md"))}
    return pages | {DOCS / f"images/{game.id}.svg": picture(game) for game in games}


if __name__ == "__main__":
    for path, content in files().items():
        write_file(path, content)
