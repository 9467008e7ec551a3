"""Training an agent into a run folder. To follow a run from start to finish, read these in order:

train.py           `train`, which does the steps below
recipe.py          checks the arguments, and makes them a `Recipe`
  algorithms.py    the algorithms, and their presets
  settings.py      the values that each setting may take
  design.py        a user's own network, reward or algorithm
continuing.py      makes the first checkpoint of a run that begins with earlier training
run_folder.py      holds the folder, saves each checkpoint, and reads a stored run
  saving.py        writes a folder for weights that were trained elsewhere
segments.py        trains from one checkpoint to the next
  learners/        one update of each algorithm, in torch
  validation.py    plays the validation deals
  design_changes.py  notices if the code of a user's design has changed

Only `learners/` imports torch when it is imported.
"""
