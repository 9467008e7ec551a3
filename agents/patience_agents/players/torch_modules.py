"""Calling and playing a user's torch module. Nothing here loads torch until it is given one."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy

from patience_agents.players.agent import NotOfferedError


def is_module(agent: Any) -> bool:
    """Whether it is a torch module with no `predict` of its own."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(agent, torch.nn.Module) and not hasattr(agent, "predict")


def takes_masks(module: Any) -> bool:
    """Whether `forward` has a second parameter, which is required or is named for masks."""
    if hasattr(module.forward, "schema"):  # TorchScript has this in place of a signature, and it lists `self`.
        return len(module.forward.schema.arguments) > 2
    first, *others = inspect.signature(module.forward).parameters.values()
    if first.kind is first.VAR_POSITIONAL:  # as in a module from `torch.compile`, whose one child is the user's
        return any(map(takes_masks, module.children()))
    positional = [one for one in others if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    return any(one.default is one.empty or "mask" in one.name for one in positional[:1])


def call_module(module: Any, observations: np.ndarray, masks: np.ndarray) -> Any:
    """Call a module with tensors on its own device, and with the masks if it takes them."""
    import torch

    weights = next((one for one in module.parameters() if one.is_floating_point()), torch.empty(0))
    inputs = [torch.as_tensor(observations, dtype=weights.dtype, device=weights.device)]
    if takes_masks(module):
        inputs.append(torch.as_tensor(masks != 0, device=weights.device))
    return module(*inputs)


def logits_and_values(module: Any, observations: np.ndarray, masks: np.ndarray, name: str) -> tuple[Any, Any]:
    """Return a module's unmasked logits and a flat tensor of its values, or None if it gives only logits.

    Raises a ValueError, which calls the module `name`, if they have the wrong shapes.
    """
    outputs = call_module(module, observations, masks)
    logits, *values = outputs if isinstance(outputs, tuple | list) else [outputs]
    logits = getattr(logits, "logits", logits)  # It may be a distribution.
    shapes = [tuple(getattr(output, "shape", ())) for output in (logits, *values)]
    rows = len(masks)
    if shapes not in ([masks.shape], [masks.shape, (rows,)], [masks.shape, (rows, 1)]):
        raise ValueError(
            f"{name} must return logits of shape {masks.shape} and values of shape ({rows},), "
            f"not {' and '.join(map(str, shapes))}"
        )
    return logits, values[0].flatten() if values else None


@contextmanager
def playing(module: Any) -> Iterator[None]:
    """Turn off gradients, dropout and the like, and then leave each layer in the mode that it had."""
    import torch

    modes = {layer: layer.training for layer in module.modules()}
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


class ModulePolicy:
    """Gives a module that returns logits and values the methods of an agent. It plays with the present weights."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.name = type(module).__name__
        self.value_unit = getattr(module, "value_unit", "value")

    def predict(self, observations: Any, action_masks: np.ndarray, deterministic: bool = True) -> tuple[Any, None]:
        logits, _ = self._outputs(observations, action_masks)
        if not deterministic:  # The largest logit after adding Gumbel noise is a sample.
            logits += np.random.gumbel(size=logits.shape)  # noqa: NPY002 (`evaluate` seeds this generator)
        return logits.argmax(axis=1), None

    def probabilities(self, observations: Any, action_masks: np.ndarray) -> np.ndarray:
        logits, _ = self._outputs(observations, action_masks)
        return scipy.special.softmax(logits, axis=1)

    def values(self, observations: Any, action_masks: np.ndarray) -> np.ndarray:
        _, values = self._outputs(observations, action_masks)
        if values is None:
            raise NotOfferedError(f"{self.name} has no values: it returns only logits")
        return values.cpu().double().numpy()

    def _outputs(self, observations: Any, masks: np.ndarray) -> tuple[np.ndarray, Any]:
        with playing(self.module):
            logits, values = logits_and_values(self.module, observations, masks, self.name)
        logits = logits.detach().cpu().double().numpy()
        if np.isnan(logits[masks]).any():
            raise ValueError(f"{self.name} gave a logit that is NaN")
        return np.where(masks, logits.clip(-1e30, 1e30), -np.inf), values
