"""One set of weights that learns several games, with an update of each in turn."""

from dataclasses import replace

from patience_agents.storage.checkpoint import Tensors, section
from patience_agents.training.learners.learner import Learner, Tally
from patience_agents.training.recipe import Recipe

_SHARED = ("model.", "optimizer.")  # the parts of the state that are stored once for all the games


class SeveralGames(Learner):
    """A learner for each game, all sharing one model. The curve is the first game's, since scores do not compare."""

    def __init__(self, recipe: Recipe, device: str) -> None:
        super().__init__(recipe)
        self.first, *self.others = [
            recipe.algorithm.new_learner(replace(recipe, config=config, others=()), device)
            for config in (recipe.config, *recipe.others)
        ]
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
            for name, array in learner.state().items():
                if not name.startswith(_SHARED):
                    state[f"other{number}.{name}"] = array
        return state

    def restore(self, state: Tensors) -> None:
        shared = {name: array for name, array in state.items() if name.startswith(_SHARED)}
        for number, learner in enumerate(self.others):
            learner.restore(shared | section(f"other{number}", state))
        self.first.restore(state)
        self.steps = self.first.steps

    def adopt(self, weights: Tensors, state: Tensors) -> None:
        for learner in (self.first, *self.others):  # Each checks that the weights fit its game.
            learner.adopt(weights, state)
