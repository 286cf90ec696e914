"""WebShop's goals and its reward (arXiv 2207.01206).

    reward = type * (attributes met + options met + price met) / (attributes + options + 1)

The thresholds are those of the authors' code. docs/environments.md lists the departures.
"""

import random
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pydantic import BaseModel, Field
from rapidfuzz import fuzz, utils

from surefoot.policy.text import STOP_WORDS, words

FUZZY_MATCH = 85
PRICE_STEPS = range(10, 1000, 10)


class Product(BaseModel):
    asin: str
    title: str = Field(alias="Title")
    description: str = Field(alias="Description")
    features: list[str] = Field(alias="BulletPoints")
    attributes: list[str] = Field(alias="Attributes")
    pricing: list[float] = Field(min_length=1)
    options: dict[str, list[str]]
    query: str
    product_category: str

    @property
    def price(self) -> float:
        """A product with a range of prices has one drawn from it, the same in every run."""
        return round(random.Random(self.asin).uniform(self.pricing[0], self.pricing[-1]), 2)


class Goal(NamedTuple):
    text: str
    product: Product
    attributes: list[str]
    options: dict[str, str]
    price_limit: float


def goal_for(product: Product, instruction: str, attributes: list[str]) -> Goal:
    """A synthetic goal: the instruction, a value for each option, and a limit above the price."""
    draw = random.Random(f"goal {product.asin}")
    options = {name: draw.choice(each) for name, each in sorted(product.options.items()) if each}
    if options:
        instruction += " with " + ", and ".join(f"{k}: {v}" for k, v in options.items())
    limit, above = float("inf"), [step for step in PRICE_STEPS if step > product.price][:4]
    if len(above) >= 2:
        limit = max(draw.sample(above, 2))
        instruction += f", and price lower than {limit:.2f} dollars"
    return Goal(instruction, product, attributes, options, limit)


def reward(goal: Goal, bought: Product, chosen: Collection[str]) -> float:
    texts = (bought.title, " ".join(bought.features), bought.description)
    attributes = sum(
        _matches(wanted, bought.attributes) or any(wanted in text.lower() for text in texts)
        for wanted in goal.attributes
    )
    options = sum(_matches(wanted, chosen) for wanted in goal.options.values())
    met = attributes + options + (bought.price <= goal.price_limit)
    return type_reward(goal.product, bought) * met / (len(goal.attributes) + len(goal.options) + 1)


def type_reward(wanted: Product, bought: Product) -> float:
    """Whether it is the right kind of thing, by its title, its category and its search query."""
    named = _content_words(wanted.title)
    title = len(named & _content_words(bought.title)) / len(named) if named else 0.2
    if title < 0.1:
        return 0.1 if title else 0.0
    is_same_category = len(_categories(wanted) & _categories(bought)) >= 2
    return 1.0 if wanted.query == bought.query or is_same_category or title > 0.2 else 0.5


def _matches(wanted: str, offered: Iterable[str]) -> bool:
    ratios = (fuzz.token_set_ratio(wanted, o, processor=utils.default_process) for o in offered)
    return any(round(ratio) > FUZZY_MATCH for ratio in ratios)


def _content_words(title: str) -> set[str]:
    return {word for word in words(title) if word.isalpha() and word not in STOP_WORDS}


def _categories(product: Product) -> set[str]:
    return {part.strip() for part in product.product_category.split("›")}
