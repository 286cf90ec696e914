"""WebShop's search, click and buy task (arXiv 2207.01206), as text pages."""

import os
import random
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import tantivy
from pydantic import BaseModel, TypeAdapter, ValidationError

from surefoot.errors import UsageError
from surefoot.evals.environments import guides
from surefoot.evals.environments.base import Observation
from surefoot.evals.environments.webshop_reward import Goal, Product, goal_for, reward
from surefoot.evals.fingerprints import short_name
from surefoot.policy.text import one_line
from surefoot.tools.documents.terms import STEMS

T = TypeVar("T")

PRODUCTS = "documents*.jsonl"
INSTRUCTIONS = "items_ins*.json"
MAX_RESULTS = 50
PAGE_SIZE = 5
BUY = "[buy now]"
_ACTION = re.compile(r"(search|click) ?\[(.+)\]")


class _Document(BaseModel):
    contents: str
    product: Product


class _Entry(BaseModel):
    instruction: str | None = None
    instruction_attributes: list[str] = []


class WebShop:
    """A folder with one file of products and one of instructions. Each instruction is a task."""

    guide = guides.WEBSHOP

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        folder = Path(folder).expanduser()
        self.name = f"webshop {short_name(folder)}"
        documents = _read(folder, PRODUCTS, _documents)
        entries = _read(folder, INSTRUCTIONS, TypeAdapter(dict[str, _Entry]).validate_json)
        self._products = [document.product for document in documents]
        self.goals = {
            product.asin: goal_for(product, entry.instruction, entry.instruction_attributes)
            for product in self._products
            if (entry := entries.get(product.asin)) and entry.instruction
        }
        self.tasks = random.Random(0).sample(sorted(self.goals), len(self.goals))
        self._index = _indexed(documents)

    def game(self, task: str) -> "_Visit":
        return _Visit(self, self.goals[task])

    def search(self, query: str) -> list[Product]:
        """By BM25."""
        schema, searcher = self._index.schema, self._index.searcher()
        terms = (tantivy.Query.term_query(schema, "text", term) for term in STEMS.analyze(query))
        any_term = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        hits = searcher.search(any_term, MAX_RESULTS).hits
        return [self._products[searcher.doc(address)["number"][0]] for _, address in hits]


class _Visit:
    """Each page is a method, which returns what it shows and sets what can be clicked on it."""

    def __init__(self, shop: WebShop, goal: Goal) -> None:
        self._shop, self._goal = shop, goal
        self._found: list[Product] = []
        self._page = 0
        self._chosen: dict[str, str] = {}
        self._links: dict[str, Callable[[], Observation]] = {}

    def reset(self) -> Observation:
        home = self._home()
        return home._replace(text=f"Buy this in the web shop. {self._goal.text}.")

    def step(self, action: str) -> Observation:
        found = _ACTION.fullmatch(one_line(action).lower())
        if found and found[1] == "search" and not self._links:
            self._found = self._shop.search(found[2])
            return self._results(0)
        if found and found[1] == "click" and (link := self._links.get(found[2].strip())):
            return link()
        return self._showing("Invalid action.", self._links)

    def _home(self) -> Observation:
        return self._showing("The search page.", {})

    def _results(self, page: int) -> Observation:
        self._page, self._chosen = page, {}
        shown = self._found[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
        links: dict[str, Callable[[], Observation]] = {
            product.asin: partial(self._item, product) for product in shown
        }
        if (page + 1) * PAGE_SIZE < len(self._found):
            links["next >"] = partial(self._results, page + 1)
        if page:
            links["< prev"] = partial(self._results, page - 1)
        lines = [f"[{p.asin.lower()}] {one_line(p.title)} ${p.price:.2f}" for p in shown]
        heading = f"Page {page + 1} of {len(self._found)} results."
        return self._showing("\n".join([heading, *lines]), links | {"back to search": self._home})

    def _item(self, product: Product) -> Observation:
        links: dict[str, Callable[[], Observation]] = {
            value: partial(self._choose, product, name, value)
            for name, values in product.options.items()
            for value in values
        }
        links |= {
            "description": partial(self._detail, product, product.description),
            "features": partial(self._detail, product, "\n".join(product.features)),
            "buy now": partial(self._buy, product),
            "< prev": partial(self._results, self._page),
            "back to search": self._home,
        }
        options = [f"{name}: {' | '.join(values)}" for name, values in product.options.items()]
        heading = f"{one_line(product.title)} ${product.price:.2f}"
        return self._showing("\n".join([heading, *options, BUY]), links)

    def _choose(self, product: Product, name: str, value: str) -> Observation:
        self._chosen[name] = value
        chosen = ", ".join(f"{name}: {value}" for name, value in self._chosen.items())
        return self._showing(f"Chosen for {product.asin.lower()}: {chosen}.\n{BUY}", self._links)

    def _detail(self, product: Product, text: str) -> Observation:
        back = partial(self._item, product)
        return self._showing(text or "None.", {"< prev": back, "back to search": self._home})

    def _buy(self, product: Product) -> Observation:
        earned = reward(self._goal, product, self._chosen.values())
        return Observation("Thank you for shopping with us.", reward=earned, done=True)

    def _showing(self, text: str, links: dict[str, Callable[[], Observation]]) -> Observation:
        self._links = {one_line(label).lower(): link for label, link in links.items()}
        return Observation(text, [f"click[{name}]" for name in self._links] or ["search[<words>]"])


def _documents(content: bytes) -> list[_Document]:
    return [_Document.model_validate_json(line) for line in content.splitlines() if line.strip()]


def _read(folder: Path, pattern: str, parse: Callable[[bytes], T]) -> T:
    files = list(folder.glob(pattern))
    if len(files) != 1:
        raise UsageError(f"{folder} must hold one file named {pattern}, and has {len(files)}.")
    try:
        return parse(files[0].read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ", ".join([str(files[0]), *map(str, problem["loc"])])
        raise UsageError(f"{where}: {problem['msg']}.") from None


def _indexed(documents: list[_Document]) -> tantivy.Index:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="stems")
    schema.add_integer_field("number", stored=True)
    index = tantivy.Index(schema.build())
    index.register_tokenizer("stems", STEMS)
    writer = index.writer(num_threads=1)  # so that ties rank alike in every run
    for number, document in enumerate(documents):
        writer.add_document(tantivy.Document(text=document.contents, number=number))
    writer.commit()
    index.reload()
    return index
