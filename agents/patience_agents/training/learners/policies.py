"""Our two MaskablePPO policies: one scores each move by the position that it leads to, and one is a plain network."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from patience_agents.specialists import choose_features
from patience_agents.training.learners.game_policy import NEVER, GamePolicy
from patience_agents.training.learners.learner import make_network
from patience_agents.training.learners.move_features import FEATURES
from patience_gym import Game
from patience_gym.lowlevel import Reader, relabel, space

POLICY_SHARE = 0.1  # of its gradient along the value's weights, where all of it would drown the value's own


class MovePolicy(GamePolicy):
    """One network, shared by all moves, reads features that ignore the order of piles and suits.

    It gives each move a value and a preference. A move's logit is its preference plus the log-odds of its value
    times a learned sharpness, so what the critic learns about one position at once guides every move that
    leads to a similar one. A position's value is the mean of its moves' values under the policy.

    Values lie between 0 and 1, so returns must too, as they do with `reward="win"`:

        MaskablePPO(MovePolicy, env, policy_kwargs={"env_id": "AcesUp-v0"})

    `features` is "generic", which any game has, or "tuned", the default for a game with hand-written ones.
    """

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (64, 32),
        sharpness: float = 20.0,
        features: str | None = None,
        **kwargs: Any,
    ) -> None:
        if not sharpness > 0:
            raise ValueError(f"sharpness must be greater than 0, not {sharpness!r}")
        self.first_sharpness = sharpness
        self.features = features or ""
        super().__init__(*args, env_id=env_id, env_options=env_options, layers=layers, **kwargs)

    def _build_network(self) -> None:
        self.features = choose_features(self.game, self.features or None)
        self.cards = FEATURES[self.features](self.game, self.env_options)
        self.network = make_network(self.cards.size, self.layers, 2)
        self.log_sharpness = torch.nn.Parameter(torch.tensor([self.first_sharpness]).log())

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"sharpness": self.first_sharpness, "features": self.features}

    def actor(self) -> torch.nn.Sequential:
        """The network with its two outputs combined into the logit."""
        *hidden, last = self.network
        mix = torch.cat([self.log_sharpness.exp(), torch.ones(1, device=self.device)])[None]
        combined = torch.nn.Linear(self.layers[-1], 1)
        combined.load_state_dict({name: mix @ tensor for name, tensor in last.state_dict().items()})
        return torch.nn.Sequential(*hidden, combined)

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        moves, places = self.cards(compact, masks)
        *trunk, head = self.network
        hidden = moves.to(self.device)
        for layer in trunk:
            hidden = layer(hidden)
        log_odds = head(hidden)[:, 0]
        index = torch.as_tensor(places, device=self.device)

        def spread(scores: torch.Tensor, filler: float) -> torch.Tensor:
            blank = torch.full((masks.size,), filler, device=self.device)
            return blank.index_copy(0, index, scores).view(masks.shape)

        return spread(self._logits(hidden), NEVER).log_softmax(1), spread(log_odds.sigmoid(), 0.0)

    def _logits(self, hidden: torch.Tensor) -> torch.Tensor:
        """The policy's gradient leaves the value's output weights alone, but passes through them.

        A change in the shared layers moves the value's part of a logit far more than the preference. A gradient that
        overlooked that part could point the wrong way, and drive the policy ever further from the better move.
        In the directions that leave the value as it is, the gradient passes whole.
        """
        head: Any = self.network[-1]
        along_value = torch.nn.functional.normalize(head.weight[0].detach(), dim=0)
        change = (hidden - hidden.detach()) @ along_value  # zero, but it has a gradient
        hidden = hidden - (1 - POLICY_SHARE) * torch.outer(change, along_value)
        log_odds = hidden @ head.weight[0].detach() + head.bias[0].detach()
        preferences = hidden @ head.weight[1] + head.bias[1]
        return preferences + self.log_sharpness.exp() * log_odds


class PlainPolicy(GamePolicy):
    """Two ReLU layers give a logit for each action and, with `shared_trunk`, the value too.

    With `relabel`, the network sees what `Simulator.relabel` gives. Compact observations are the quickest to
    store, and it widens them itself:

        MaskablePPO(PlainPolicy, make_vec_env(game, 512, observation="compact"), policy_kwargs={"env_id": game})
    """

    def __init__(
        self,
        *args: Any,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        layers: Sequence[int] = (128, 128),
        shared_trunk: bool = True,
        relabel: bool = True,
        **kwargs: Any,
    ) -> None:
        self.shared_trunk, self.relabel = shared_trunk, relabel
        super().__init__(*args, env_id=env_id, env_options=env_options, layers=layers, **kwargs)

    def _build_network(self) -> None:
        (inputs,) = space(self.game.rules, "default").shape
        self.network = make_network(inputs, self.layers, len(self.game.moves))
        self.critic = torch.nn.Linear(self.layers[-1], 1) if self.shared_trunk else make_network(inputs, self.layers, 1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"shared_trunk": self.shared_trunk, "relabel": self.relabel}

    def _log_probabilities_and_values(
        self, compact: np.ndarray, masks: np.ndarray
    ) -> tuple[torch.Tensor, torch.Tensor]:
        device = self.device  # which Stable-Baselines3 searches for each time
        if self.relabel:
            compact, actions = relabel(self.game, compact)
        inputs = hidden = torch.as_tensor(Reader(self.game, self.env_options).widen(compact), device=device)
        *trunk, head = self.network
        for layer in trunk:
            hidden = layer(hidden)
        logits = head(hidden)
        if self.relabel:
            logits = logits.gather(1, torch.as_tensor(actions, device=device))
        logits = logits.masked_fill(torch.as_tensor(masks == 0, device=device), NEVER)
        return logits.log_softmax(1), self.critic(hidden if self.shared_trunk else inputs)
