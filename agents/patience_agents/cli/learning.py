"""The commands `train`, `benchmark` and `sweep`. Their parameters have the names of the Python functions' own."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.runtime.progress import notify, say

Steps = Annotated[int | None, Option(help="How many steps to train for. By default, the game's preset.")]
Device = Annotated[str, Option(help="Where to train: cpu or cuda.")]
CheckpointEvery = Annotated[int | None, Option(metavar="STEPS", help="Steps between checkpoints. By default, 500000.")]
Param = Annotated[
    list[str] | None,
    Option(
        "--param",
        metavar="NAME=VALUE",
        help="A setting of the agent, such as learning_rate=3e-4 or effort=0. Repeatable.",
    ),
]


def train(
    env_id: Annotated[
        list[str], Argument(metavar="GAME", help=f"The game: {flags.IDS}. With several, one agent learns them all.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The run folder, for the weights, settings and learning curve.")],
    algo: Annotated[
        str | None, Option(help="One of ppo, ppo-mlp, planner, or module:attribute of a Design. By default, ppo.")
    ] = None,
    steps: Steps = None,
    seed: Annotated[int | None, Option(help="The training seed. By default, 0.")] = None,
    env_options: flags.Set = None,
    settings: Param = None,
    device: Device = "cpu",
    threads: Annotated[int, Option(help="The cores that ppo uses, up to 4. The weights do not depend on it.")] = 1,
    checkpoint_every: CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    start_from: Annotated[
        str | None, Option(metavar="AGENT", help="Begin with the weights of this run folder or shipped agent.")
    ] = None,
    more_steps: Annotated[int | None, Option(help="Add so many steps to the finished training run in --out.")] = None,
    validation_deals: Annotated[
        int | None,
        Option(help="How many validation deals to play for each point of the learning curve, or 0 for none."),
    ] = None,
) -> None:
    """Train an agent, and write it to a run folder.

    Give that folder to benchmark, play, cite or load_agent as the agent's name.
    """
    patience_agents.train(**_keywords(locals()))
    say(f"The trained agent is in {out}")


def benchmark(
    envs: Annotated[
        list[str] | None,
        Argument(metavar="GAME", help=f"One or more games, each {flags.IDS}. By default, the four main games."),
    ] = None,
    agents: Annotated[
        str | None,
        Option(
            help="Any of random, greedy, rollout, ppo, ppo-mlp, planner, run folders and module:attribute, "
            "with commas between. By default, random,greedy,ppo."
        ),
    ] = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="The agent that the others are set against. By default, greedy.")
    ] = None,
    deals: Annotated[
        str | None, Option(metavar="N", help="How many deals to play, or a range such as 500:1000. By default, 20000.")
    ] = None,
    steps: Steps = None,
    seeds: Annotated[
        int, Option(help="How many training runs each agent that learns gets, each with its own seed and row.")
    ] = 1,
    seed: Annotated[int, Option(help="The first training seed, and the seed of the agents' play.")] = 0,
    out: Annotated[str, Option(metavar="DIR", help="The folder for the results and the trained agents.")] = "results",
    env_options: flags.Set = None,
    settings: Param = None,
    pretrained: Annotated[bool, Option("--pretrained", help="Play the shipped weights instead of training.")] = False,
    bound: Annotated[
        bool, Option("--bound", help="Add the solver, which sees all cards and so bounds every agent.")
    ] = False,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    allow_pickle: flags.AllowPickle = False,
    device: Device = "cpu",
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    checkpoint_every: CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Compare agents on the same deals.

    Agents that learn are trained first. It prints a table with 95% intervals, and writes report.html and the data.
    """
    _show(patience_agents.benchmark(**_keywords(locals())), as_json)


def sweep(
    experiment: Annotated[
        Path, Argument(metavar="FILE", help="A TOML file that lists games, agents, seeds, options and settings.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the results. By default, results/ and the file's name.")
    ] = None,
    env_options: flags.Set = None,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    device: Device = "cpu",
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    checkpoint_every: CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Benchmark every combination of the values in a file.

    It plays the validation deals unless the file says otherwise, and writes one report.
    """
    _show(patience_agents.sweep(**_keywords(locals())), as_json)


def _keywords(parameters: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's parameters into the keyword arguments of its Python function."""
    keywords = flags.given(**parameters)
    keywords.pop("as_json", None)
    for name in keywords.keys() & {"env_options", "settings"}:
        keywords[name] = flags.read_assignments(keywords[name])
    if "deals" in keywords:
        keywords["deals"] = flags.read_deal_range(keywords["deals"])
    if "nodes" in parameters:
        keywords["budget"] = flags.read_budget(keywords.pop("nodes", None), keywords.pop("megabytes", None))
    return keywords


def _show(result: "patience_agents.Comparison", as_json: bool) -> None:
    say(json.dumps(result.rows) if as_json else str(result))
    notify(f"\nOpen {Path(result.folder or '', 'report.html')}; beside it are results.json, games.csv and chart.png.")
    if result.failures:
        raise ValueError(f"{len(result.failures)} failed, and --resume tries them again: {result.failures[0]}")
