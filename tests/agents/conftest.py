import pytest


@pytest.fixture(params=["random", "greedy", "ppo", "ppo-mlp", "planner"])
def name(request):
    return request.param
