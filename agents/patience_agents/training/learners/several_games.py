"""One set of weights that learns several games, an update of each in turn."""

from collections.abc import Sequence

from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.training.learners.learner import Learner, Tally

_SHARED = "model.", "optimizer."


class SeveralGames(Learner):
    """Its curve is of the first game, since the others' scores mean something else."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        self.first, *self.others = learners
        super().__init__(self.first.recipe)
        self.model, self.optimizer = self.first.model, self.first.optimizer
        for learner in self.others:
            learner.share(self.first)

    def learn(self) -> Tally:
        tallies = []
        for learner in (self.first, *self.others):
            learner.steps = self.steps
            tallies.append(learner.update())
            self.steps = learner.steps
        self.first.steps = self.steps
        return tallies[0]

    def weights(self) -> Tensors:
        return self.first.weights()

    def state(self) -> Tensors:
        state = self.first.state()
        for number, learner in enumerate(self.others):
            state |= {
                f"other{number}.{name}": own for name, own in learner.state().items() if not name.startswith(_SHARED)
            }
        return state

    def restore(self, state: Tensors) -> None:
        shared = {name: array for name, array in state.items() if name.startswith(_SHARED)}
        for number, learner in enumerate(self.others):
            learner.restore(shared | section(f"other{number}", state))
        self.first.restore(state)
        self.steps = self.first.steps

    def adopt(self, weights: Tensors, state: Tensors) -> None:
        self.first.adopt(weights, state)
