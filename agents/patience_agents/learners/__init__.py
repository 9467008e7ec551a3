"""Where the pickles of earlier releases look for their classes. The code is in `training/learners`."""
