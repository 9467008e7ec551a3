"""`sweep`, which runs every combination of the games, agents, settings and seeds in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, PositiveInt, ValidationError

from patience_agents.evaluation.deals import MAX_DEALS
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.earlier import EarlierStudy
from patience_agents.experiments.grid import DEFAULT_AGENTS, MAX_TRIALS, Grid
from patience_agents.experiments.study import Study
from patience_agents.experiments.trials import Trial, listed
from patience_agents.players.arena import FIRST_VALIDATION_DEAL
from patience_agents.players.names import BASELINES, SHIPPED_AGENTS
from patience_agents.runtime.workers import Workers
from patience_agents.solving.search import Budget
from patience_agents.storage.files import FORMAT, PathLike, check_format, open_text
from patience_agents.training.train import CHECKPOINT_EVERY
from patience_gym.lowlevel import refuse_unknown

MAX_LENGTH = 1 << 20  # characters

Names = Annotated[list[str], Field(min_length=1), BeforeValidator(listed)]
Seeds = Annotated[list[NonNegativeInt], Field(min_length=1)] | Annotated[int, Field(ge=1, le=MAX_TRIALS)]


class Experiment(BaseModel, strict=True):
    """The keys of a sweep's file. An error quotes the description, after "must be"."""

    games: Names = Field(description='a list of names, such as games = ["AcesUp-v0"]')
    agents: Names = Field(DEFAULT_AGENTS, description='a list of names, such as agents = ["greedy"]')
    seeds: Seeds = Field([0], description=f"a list of whole numbers, or a count from 1 to {MAX_TRIALS:,}")
    deals: PositiveInt = Field(10_000, le=MAX_DEALS, description=f"a whole number from 1 to {MAX_DEALS:,}")
    # Settings that were chosen on the reported deals would be flattered by them.
    first_deal: NonNegativeInt = Field(FIRST_VALIDATION_DEAL, lt=2**63, description="a whole number from 0 to 2^63 - 1")
    steps: PositiveInt | None = Field(None, description="a whole number from 1 up")
    pretrained: bool = Field(False, description="true or false")
    bound: bool = Field(False, description="true or false")
    baseline: str | None = Field(None, description="the name of an agent")
    options: dict[str, Any] = Field({}, description="a table, headed [options]")
    settings: dict[str, Any] = Field({}, description="a table, headed [settings]")


def sweep(
    experiment: PathLike,
    out: PathLike | None = None,
    *,
    env_options: Mapping[str, Any] | None = None,
    budget: Budget = Budget(),
    device: str = "cpu",
    workers: int | None = None,
    cluster: str | None = None,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Comparison:
    """Run every combination in an experiment's file, and write the results to a folder.

    Args:
        experiment: The TOML file, with the keys below.
        out: The folder. By default, `results/` and the file's name.
        env_options: Options that add to the file's, or replace them.
        budget, device, workers, cluster, checkpoint_every, resume, overwrite, progress: As in `benchmark`.

    Returns:
        A `Comparison`. A trial that failed has no row, and is named in its `failures`.

    Keys:
        games: The games' ids. Only this key is required.
        agents: Names, run folders or `module:attribute`. By default, random, greedy and PPO. A folder may be named from
            the file's own folder.
        seeds, steps: The training seeds, as a list or a count, and the length of each training run.
        deals, first_deal: By default, 10,000 validation deals. `first_deal = 0` plays the evaluation deals instead.
        pretrained, bound, baseline: As in `benchmark`.
        options, settings: Two tables, in which a list is a choice of values. Where a value is itself a list, as
            `layers` is, a choice is a list of lists. A list for the option `reward` is a choice for the agents that
            learn.
        format: The version of the file's format, which is 1.
    """
    path = Path(experiment)
    folder = Path("results", path.stem) if out is None else Path(out)
    study = Study(folder, Workers(workers, cluster), device, checkpoint_every, resume, overwrite, progress)
    asked, trials = read_experiment(path, env_options or {}, study.earlier)
    deals = range(asked.first_deal, asked.first_deal + asked.deals)
    return study.run(trials, deals, seed=0, bound=asked.bound, budget=budget, baseline=asked.baseline)


def read_experiment(
    path: Path, env_options: Mapping[str, Any], earlier: EarlierStudy
) -> tuple[Experiment, list[Trial]]:
    """What a file asks for, and its trials. An error in it names the file."""
    with open_text(path) as file:
        text = file.read(MAX_LENGTH + 1)
    try:
        asked = _parse(text, earlier)
        grid = Grid(
            asked.games,
            [(agent, _find_beside(path, agent)) for agent in asked.agents],
            asked.seeds if isinstance(asked.seeds, list) else range(asked.seeds),
            asked.steps,
            {**asked.options, **env_options},
            asked.settings,
            asked.pretrained,
            earlier,
            has_choices=True,
        )
        return asked, grid.trials()
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {error}") from None


def _parse(text: str, earlier: EarlierStudy) -> Experiment:
    if len(text) > MAX_LENGTH:
        raise ValueError("it is over a megabyte, so it is not an experiment")
    given = tomllib.loads(text)
    check_format(given.pop("format", FORMAT), "it")
    refuse_unknown(given, Experiment.model_fields, "key")
    if "deals" in earlier.request:
        given.setdefault("first_deal", int(earlier.request["deals"].partition(":")[0]))
    try:
        return Experiment(**given)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        found = f"not {given[key]!r:.60}" if key in given else "and is missing"
        raise ValueError(f"{key} must be {Experiment.model_fields[key].description}, {found}") from None


def _find_beside(experiment: Path, agent: str) -> str:
    """A run folder may be named from the experiment's own folder."""
    is_ours = agent in BASELINES or agent in SHIPPED_AGENTS
    beside = experiment.parent / agent
    return str(beside) if not is_ours and beside.exists() else agent
