"""`train`, and the same work as a job for a study's workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.runtime.progress import advance, notify, progress_bar
from patience_agents.runtime.workers import Job, Workers
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import latest_request
from patience_agents.training.continuing import extend_run, is_extended_by, run_to_start_from, start_from_weights
from patience_agents.training.learners.threads import check_threads, training_threads
from patience_agents.training.recipe import Recipe, check_device, make_recipe, options_for
from patience_agents.training.run_folder import CONTENTS, StoredRun, open_run
from patience_gym.lowlevel import GameConfig, check_count, find_game

CHECKPOINT_EVERY = 500_000


def train(
    env_id: str | Sequence[str],
    out: PathLike,
    *,
    algo: Any = None,
    steps: int | None = None,
    seed: int | None = None,
    env_options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    threads: int = 1,
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    start_from: Any = None,
    more_steps: int | None = None,
    validation_deals: int | None = None,
    callback: Callable[[dict[str, Any]], object] | None = None,
) -> Path:
    """Train an agent. What is left out comes from the game's preset or, when resuming, from the run folder.

    Args:
        env_id: The game, or a list of games for one set of weights to learn. Those take an update each in turn, and the
            curves are of the first.
        out: The run folder to write.
        algo: "ppo", which is the default, "ppo-mlp", "planner" or a `Design`.
        steps: How many steps to train for, in all the games together. Training stops at the first update that reaches
            them. A step of the general planner is a position that its search opens.
        seed: The seed of all that is random in training. The default is 0.
        env_options: The game's options. The presets aim at both winning and scoring, unless `reward` names one.
        settings: Changes to the algorithm's preset, from those below. One that would change nothing is refused.
        device: "cpu" or "cuda". Features are computed on the CPU either way, and a specialist planner's then on all its
            cores.
        threads: How many cores "ppo" uses, up to 4. The weights do not depend on it.
        checkpoint_every: How many steps lie between checkpoints.
        resume: Whether to continue the training run in `out`.
        overwrite: Whether to replace the training run in `out`.
        progress: Whether to show a progress bar.
        start_from: A run folder, a shipped agent or a module from `as_module`, whose weights to begin with. It decides
            the algorithm, and the settings that shape the network. With fewer steps than the preset's, the learning
            rate is lower in proportion unless you set it, since the full rate first undoes good weights.
        more_steps: How many steps to add to the finished training run in `out`. It goes on from its checkpoint, on the
            longer schedule.
        validation_deals: How many deals each of the ten validations plays. By default that follows from `steps`, and 0
            turns validation off. A planner plays them with `effort` 0.
        callback: A function that is given each validation's `steps`, `cpu_seconds`, `deals`, `win_rate` and
            `mean_score`, in a dict. It ends training there by returning True.

    Returns:
        The run folder, for `load_agent`.

    Settings of every algorithm:
        learning_rate, batch_size: Adam's first learning rate, which falls in a straight line to zero, and its
            minibatch.
        layers: The widths of the two hidden layers.
        avoid_loops: The option of that name. A planner's search never loops, so there it applies only to validation.

    Settings of ppo and ppo-mlp:
        n_envs, n_steps, n_epochs, gamma, gae_lambda, clip_range, ent_coef, vf_coef: As in MaskablePPO. A short training
            run plays fewer games at once, so as to make 16 updates, and refuses an `n_envs` of yours that would make
            fewer. A `gamma` below 1 makes an idle move cost something.

    Settings of ppo:
        features: "generic" or "tuned".
        win_share, near_miss_cards: A game's return is `win_share` for a win, plus the rest times exp(-cards short /
            `near_miss_cards`). Face-down cards count as short.
        sharpness: How strongly a move's predicted value decides its logit at first.
        most_idle: The cap on idle moves in a row while it trains, up to the mask's own 64. A lower one leaves more of
            the steps for moves that matter.

    Settings of ppo-mlp:
        shared_trunk, relabel: As in `PlainPolicy`. With neither, the policy is Stable-Baselines3's `MlpPolicy`.
        card_reward, win_reward: The reward for each point of score, and for a win.

    Settings of the planner:
        features: "generic" for the general planner, or "tuned" for a specialist.
        games, td_lambda: The games for each update, which are limited as `n_envs` is, and the λ of TD(λ).
        shortfalls, outcome_weights: Eight outcomes, and how much each counts in choosing a move. For a specialist an
            outcome is to end at most so many cards short. For the general planner they are its scales, as percentages
            of the shortfall at the deal, and the first is unused.
        effort: How hard it searches in play. The general planner takes a whole number, mostly 16. A specialist
            takes it in Aces Up and with a stock: 0, the default, or from 1,000 to 10,000,000.
        beam: The lines that Up and Up follows where it has no stock, or that the general planner follows as it trains.
        held_discards: The discards that Aces Up's specialist may leave unplayed at a deal, from 0 to 3.
        detailed: Whether the network reads more. In Up and Up with a stock, that is which runs each next card would
            free or trap. For the general planner it is how soon each card could move.
        determinizations: For a specialist, 0 to learn by TD(λ), or a multiple of 16 to learn from looking ahead.

    Settings of the general planner, for long games:
        guide: The log-odds for each point of a hand-written measure of disorder. Unless it is 0, the network learns
            only the remainder, and the planner does not look past the next unseen card.
        stall: How many moves a search goes on without a higher score.
        move_cost: What each move adds to the shortfall.
        line_share: The share of the positions inside lines that it learns from.
    """
    folder = Path(out)
    config, *others = _read_games(env_id, env_options or {})
    check_count("checkpoint_every", checkpoint_every)
    check_device(device)
    if validation_deals is not None:
        check_count("validation_deals", validation_deals, 0, 10**6)
    if callback and validation_deals == 0:
        raise ValueError("a callback is given the results on validation deals, so validation_deals cannot be 0")
    if more_steps is not None and (start_from is not None or steps is not None):
        raise ValueError("more_steps goes on from the run's own weights and steps: give neither start_from nor steps")

    # Make the recipe and any first checkpoint before touching the folder, since either may be refused.
    earlier = latest_request(folder, CONTENTS) if resume else {}
    new_recipe = partial(
        make_recipe, config, algo=algo, steps=steps, seed=seed, settings=settings, others=others, earlier=earlier
    )
    first: Checkpoint | None = None
    if more_steps is not None and not is_extended_by(earlier, check_count("more_steps", more_steps)):
        recipe, first = extend_run(StoredRun(folder), more_steps, new_recipe, device)
        resume = False
        overwrite = True  # The finished run stays until the longer one is whole.
    elif start_from is not None:
        with run_to_start_from(start_from, config.game) as source:
            recipe, first = start_from_weights(source, algo, settings or {}, bool(earlier), new_recipe, device)
    else:
        recipe = new_recipe()
    check_threads(threads, recipe.algo, device)

    with open_run(folder, recipe, resume, overwrite) as run, training_threads(threads):
        if recipe.origin and not (run.checkpoint or run.finished):
            if first is None:
                raise ValueError(f"{folder} stopped before its first checkpoint: repeat the command that began it")
            run.save(first)
        if resume:
            notify(f"resuming from step {run.steps}")
        with progress_bar(f"{recipe.name} on {recipe.game.id}", recipe.steps, " steps", progress, run.steps) as bar:
            while not run.finished:
                segment = run.next_segment(
                    device, checkpoint_every, validation_deals, to_validation=callback is not None
                )
                checkpoint = segment(on_update=partial(advance, bar))
                run.save(checkpoint)
                result = run.latest_validation
                if callback and result and callback(dict(result)):
                    run.finish(checkpoint)
        run.warn_if_below_random()
    return folder


def _read_games(env_id: Any, options: Mapping[str, Any]) -> list[GameConfig]:
    if not isinstance(env_id, list | tuple):
        return [GameConfig.of(env_id, options)]
    if not env_id:
        raise ValueError("there are no games to train on")
    games = [find_game(name) for name in env_id]
    return list(map(GameConfig.of, games, options_for(games, options)))


def training_job(folder: Path, recipe: Recipe, workers: Workers, device: str, checkpoint_every: int, bar: Any) -> Job:
    """Yield each segment of a run for a worker to train, and save what comes back. It resumes what the folder holds."""
    recipe = replace(recipe, config=workers.sent(recipe.config))
    with open_run(folder, recipe, resume=True, overwrite=False) as run:
        advance(bar, min(run.steps, recipe.steps))
        while not run.finished:
            before = run.steps
            checkpoint = yield run.next_segment(device, checkpoint_every)
            run.save(checkpoint)
            advance(bar, min(run.steps, recipe.steps) - before)
        run.warn_if_below_random()
