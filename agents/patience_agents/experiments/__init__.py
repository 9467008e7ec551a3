"""`compare`, `benchmark` and `sweep`. Each makes a `Plan` of trials, plays it, and returns a `Comparison`.

A benchmark is a sweep of one point. Both are studies: their plans are run by workers into a folder, and can resume.
"""
