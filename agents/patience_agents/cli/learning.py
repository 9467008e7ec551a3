"""The commands `train`, `benchmark` and `sweep`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import patience_agents
from patience_agents.cli import arguments as flags
from patience_agents.cli.arguments import given, read_assignments, read_budget, read_deal_range
from patience_agents.runtime.progress import notify, say

if TYPE_CHECKING:
    from patience_agents.experiments.outcome import Outcome


def train(
    env: Annotated[
        list[str], typer.Argument(metavar="ENV...", help=f"Each is {flags.IDS}. One set of weights learns all.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for weights, settings and the learning curve.")],
    algo: Annotated[
        str | None, typer.Option(help="ppo, ppo-mlp, planner, or module:attribute of a Design. By default, ppo.")
    ] = None,
    steps: flags.Steps = None,
    seed: Annotated[int | None, typer.Option(help="The training seed. By default, 0.")] = None,
    options: flags.Set = None,
    settings: flags.Param = None,
    device: flags.Device = "cpu",
    checkpoint_every: flags.CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    start_from: Annotated[
        str | None, typer.Option(metavar="RUN", help="Begin with this run's or shipped agent's weights.")
    ] = None,
    more_steps: Annotated[
        int | None, typer.Option(help="Train the finished run in --out for so many steps more.")
    ] = None,
    validation_deals: Annotated[
        int | None, typer.Option(help="For each point of the learning curve; 0 for none.")
    ] = None,
) -> None:
    """Train an agent into a run folder, which load_agent and --agents take."""
    patience_agents.train(
        env,
        out,
        env_options=read_assignments(options),
        settings=read_assignments(settings),
        device=device,
        resume=resume,
        overwrite=overwrite,
        **given(start_from=start_from, more_steps=more_steps, validation_deals=validation_deals),
        **given(algo=algo, steps=steps, seed=seed, checkpoint_every=checkpoint_every),
    )
    say(f"The trained agent is in {out}")


def benchmark(
    envs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ENV]...", help=f"Each is {flags.IDS}. By default, the four main games."),
    ] = None,
    agents: Annotated[
        str | None,
        typer.Option(
            help="Any of random, greedy, rollout, ppo, ppo-mlp, planner, run folders and module:attribute, "
            "with commas between. "
            "By default, random, greedy and PPO."
        ),
    ] = None,
    deals: Annotated[
        str | None, typer.Option(metavar="N", help="A count, or a range such as 500:1000. By default, 20000.")
    ] = None,
    steps: flags.Steps = None,
    seeds: Annotated[int, typer.Option(help="How many training seeds. Each gets a row of its own.")] = 1,
    seed: Annotated[int, typer.Option(help="The first training seed, and that of the random agent.")] = 0,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results and the trained agents.")] = Path(
        "results"
    ),
    options: flags.Set = None,
    settings: flags.Param = None,
    pretrained: Annotated[
        bool, typer.Option("--pretrained", help="Play the shipped weights instead of training.")
    ] = False,
    bound: Annotated[bool, typer.Option("--bound", help="Add the solver, which sees all cards.")] = False,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    allow_pickle: flags.AllowPickle = False,
    device: flags.Device = "cpu",
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    checkpoint_every: flags.CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent that the others are set against. By default, greedy.")
    ] = None,
) -> None:
    """Train PPO, play every agent on the same deals, and report with intervals."""
    outcome = patience_agents.benchmark(
        envs,
        agents=agents,
        seeds=seeds,
        seed=seed,
        out=out,
        env_options=read_assignments(options),
        settings=read_assignments(settings),
        pretrained=pretrained,
        baseline=baseline,
        bound=bound,
        budget=read_budget(nodes, megabytes),
        allow_pickle=allow_pickle,
        device=device,
        resume=resume,
        overwrite=overwrite,
        **given(deals=None if deals is None else read_deal_range(deals), steps=steps),
        **given(workers=workers, cluster=cluster, checkpoint_every=checkpoint_every),
    )
    _show(outcome, as_json)


def sweep(
    experiment: Annotated[Path, typer.Argument(help="A TOML file that lists games, agents, seeds and settings.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, results/<the file's name>.")] = None,
    options: flags.Set = None,
    nodes: flags.Nodes = None,
    megabytes: flags.Megabytes = None,
    device: flags.Device = "cpu",
    workers: flags.WorkerCount = None,
    cluster: flags.Cluster = None,
    checkpoint_every: flags.CheckpointEvery = None,
    resume: flags.Resume = False,
    overwrite: flags.Overwrite = False,
    as_json: flags.Json = False,
) -> None:
    """Run every combination of games, agents, settings and seeds, into one report."""
    outcome = patience_agents.sweep(
        experiment,
        out,
        env_options=read_assignments(options),
        budget=read_budget(nodes, megabytes),
        device=device,
        resume=resume,
        overwrite=overwrite,
        **given(workers=workers, cluster=cluster, checkpoint_every=checkpoint_every),
    )
    _show(outcome, as_json)


def _show(outcome: "Outcome", as_json: bool) -> None:
    say(json.dumps(outcome.rows) if as_json else str(outcome))
    notify(f"\nOpen {Path(outcome.folder or '', 'report.html')}; beside it are results.json, games.csv and chart.png.")
    if outcome.failures:
        raise ValueError(f"{len(outcome.failures)} failed, and --resume tries them again: {outcome.failures[0]}")
