"""Give a critic to each shipped policy that was trained before runs kept theirs.

Such a policy shared all its layers but the last with its critic. So only that layer is fitted, to the returns of the
policy's own games on training deals. The actor is left as it is, and so are the moves.
"""

import argparse

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from patience_agents import as_module, collect_games, load_agent
from patience_agents.players.names import SHIPPED
from patience_agents.storage.checkpoint import WEIGHTS, load_tensors, save_tensors
from patience_agents.storage.files import read_json, write_file, write_json
from patience_gym import Simulator
from patience_gym.engine.kernels import perfect_scores

GAMES = 4000
ROWS = 50_000  # of their moves, taken at random
DECAY = 1e-5  # of the layer's weights


def rewards_of(agent, steps, is_last):
    """What training paid for each move."""
    settings = agent.settings
    if "card_reward" in settings:
        return settings["card_reward"] * steps.rewards + settings["win_reward"] * (steps.won & is_last)
    simulator = Simulator(agent.game)
    ends, _, _ = simulator.step(simulator.from_observations(steps.observations[is_last], 0), steps.actions[is_last])
    shortfalls = np.abs(perfect_scores(agent.game.rules, ends._records) - steps.final_scores[is_last])
    nearness = np.exp(-shortfalls / settings["near_miss_cards"])
    rewards = np.zeros(len(is_last))
    rewards[is_last] = settings["win_share"] * steps.won[is_last] + (1 - settings["win_share"]) * nearness
    return rewards


def examples(agent, deals):
    """The actor's last hidden layer for some moves of its games, and the discounted return of each."""
    steps = collect_games(agent, agent.game.id, deals, {"observation": "compact"}, deterministic=False)
    is_last = np.append(steps.deals[1:] != steps.deals[:-1], True)
    returns = rewards_of(agent, steps, is_last).astype(np.float64)
    for row in np.flatnonzero(~is_last)[::-1]:
        returns[row] += agent.settings["gamma"] * returns[row + 1]

    rows = np.random.default_rng(0).permutation(len(returns))[:ROWS]
    if "card_reward" in agent.settings:
        inputs, _ = agent.inputs(steps.observations[rows])
    else:
        played = np.eye(steps.masks.shape[1], dtype=np.int8)[steps.actions[rows]]
        inputs, described = agent.describe_moves(steps.observations[rows], played, every_move=True)
        rows = rows[described // played.shape[1]]
    hidden = as_module(agent).actor[:-1](torch.as_tensor(inputs))
    return hidden.detach(), torch.tensor(returns[rows], dtype=torch.float32)


def fit(agent):
    """Return the critic's last layer, and the share of the returns' variance that it explains in other games."""
    is_linear = "card_reward" in agent.settings
    loss_of = mse_loss if is_linear else binary_cross_entropy_with_logits
    hidden, returns = examples(agent, GAMES)
    layer = torch.nn.Linear(hidden.shape[1], 1)
    torch.nn.init.zeros_(layer.weight)
    torch.nn.init.zeros_(layer.bias)
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        total = loss_of(layer(hidden)[:, 0], returns) + DECAY * layer.weight.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    hidden, returns = examples(agent, range(2**31, 2**31 + GAMES // 10))
    outputs = layer(hidden)[:, 0].detach()
    values = outputs if is_linear else outputs.sigmoid()
    return layer, 1 - mse_loss(values, returns) / returns.var()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="GAME/AGENT", help="such as Fortunes-v0/ppo")
    for run in parser.parse_args().runs:
        game, name = run.split("/")
        layer, explained = fit(load_agent(name, game))
        path = SHIPPED / run / WEIGHTS
        tensors, notes = load_tensors(path.read_bytes(), path)
        tensors |= {f"critic.4.{part}": tensor.numpy() for part, tensor in layer.state_dict().items()}
        write_file(path, save_tensors(tensors, recipe=notes["recipe"]))
        manifest = path.with_name("run.json")
        write_json(manifest, read_json(manifest) | {"critic": ["python", "benchmarks/fit_critics.py", run]})
        print(f"{run}: the critic explains {explained:.0%} of the variance of the returns", flush=True)


if __name__ == "__main__":
    main()
