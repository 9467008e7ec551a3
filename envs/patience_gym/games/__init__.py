"""The rules of each game, one module apiece. `patience_gym.game.Game` lists what a module defines."""
