"""Hand-written functions that take the place of derived ones for speed, and the pile facts of the first four games.

The classes in `games` are the rules; `check_game` holds these to them. The first four games' modules are whole
games in the form that `Game(id, title, module)` takes, since users' modules import from them.
"""
