"""Which queries may go to the backend."""

from collections.abc import Sequence

from surefoot.policy.text import one_line, sentences, shorten

MAX_QUERY_CHARS = 400  # Tavily refuses more


def fit_query(query: str) -> str:
    """A long query keeps its questions first, then as much of the rest as fits."""
    query = one_line(query)
    if len(query) > MAX_QUERY_CHARS:
        asking_first = sorted(sentences(query), key=lambda part: not part.endswith(("?", "？")))
        query = " ".join(asking_first) or query
        # In a script without spaces, the last break between words may come very early.
        at_word = shorten(query, MAX_QUERY_CHARS)
        query = at_word if len(at_word) > MAX_QUERY_CHARS / 2 else query[:MAX_QUERY_CHARS]
    return query


def new_queries(queries: Sequence[str], searched: Sequence[str]) -> list[str]:
    """The queries as they would be sent, less repeats. Case and spacing make no difference."""
    seen = set(map(_key, searched))
    fresh: dict[str, str] = {}
    for query in map(fit_query, queries):
        if _key(query) not in seen:
            fresh.setdefault(_key(query), query)
    return list(fresh.values())


def _key(query: str) -> str:
    return "".join(query.casefold().split())
