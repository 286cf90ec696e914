"""Measure acting: ALFWorld, WebShop, or any environment of your own."""

from surefoot.evals.environments.base import Environment, Game, Guide, Observation, Turn
from surefoot.evals.environments.methods import METHODS
from surefoot.evals.environments.runner import evaluate_in

__all__ = ["METHODS", "Environment", "Game", "Guide", "Observation", "Turn", "evaluate_in"]
