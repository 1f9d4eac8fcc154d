"""Stages for text, tags and categories."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from treefeat.algorithms.suggestions.keys import says_more, without_synonyms
from treefeat.algorithms.suggestions.trials import Candidate
from treefeat.algorithms.texts import are_prose, separator_of
from treefeat.frames.types import TEXTS, USABLE
from treefeat.steps.suggest.rows import Columns
from treefeat.steps.suggest.selection import MANY_LEVELS, NEEDLESS, Selection

_FEWEST_WORDS = 1.5  # on average: levels that share words can learn from each other
_FEWEST_TEXTS = 50
_MOST_TEXTS = 4
_MOST_TAGS = 18
_MOST_ENCODED = 10
_MOST_PAIRED = 6
_MOST_PAIRS = 10
_MOST_JOINED = 12
_MOST_JOINED_LEVELS = 1_000
_IDLE = 0.1  # a column that earns less than this share of its gain in training on held-out rows is being memorized


def many_levels(selection: Selection) -> None:
    """Trees overfit a category of many levels. It goes only if held-out rows show that they do better without it."""
    usage = selection.usage
    many = [each for each in usage if usage[each] > 0.005 and selection.has_many_levels(each)]
    worth = selection.trials.worth(selection.features)
    selection.attempt(drop=[each for each in many if worth[each] < _IDLE * usage[each]])


def lost_levels(selection: Selection) -> None:
    """What a category says must not be lost over an early verdict, where no feature has taken its place."""
    read = selection.workshop.sources(name for each in selection.features for name in each)
    dropped = [each for each in selection.raw if each not in selection.features and each[0] not in read]
    selection.reconsider([each for each in dropped if each[0] in selection.categories()])


def prose(columns: Columns, among: Sequence[str]) -> list[str]:
    """The columns whose words are worth scoring."""
    texts = [name for name in columns.of_kind(TEXTS, among) if columns.distinct(name) >= _FEWEST_TEXTS]
    texts = [name for name in texts if are_prose(columns.levels(name), _FEWEST_WORDS)]
    return sorted(texts, key=lambda name: -columns.distinct(name))[:_MOST_TEXTS]


def words(selection: Selection) -> None:
    columns = selection.columns
    texts = prose(columns, selection.names)
    pool = selection.learn("text", columns=texts) or selection.workshop.make("text", columns=texts)
    _add_or_replace(selection, selection.shortlist(pool, selection.top // 2 + 1), texts)
    read = selection.workshop.sources(each[0] for each in pool if each in selection.features)
    unique = [(name,) for name in texts if name in read and not columns.recur(name)]  # no model can use them
    selection.simplify(unique, NEEDLESS)


def tags(selection: Selection) -> None:
    columns = selection.columns
    found = {name: separator_of(columns.levels(name)) for name in columns.of_kind(TEXTS, selection.names)}
    lists = [name for name in selection.names if name not in columns.types]
    for name in [*filter(found.get, found), *lists][:_MOST_TEXTS]:
        most = max(min(_MOST_TAGS, selection.top - 2), 1)  # the other tags, and missing, may take a column each
        flags = selection.workshop.make("onehot", columns=name, separator=found.get(name), max_categories=most)
        _add_or_replace(selection, flags, [name])


def encodings(selection: Selection) -> None:
    columns = selection.columns
    ids = [name for name in columns.of_kind(USABLE, selection.names) if columns.are_ids(name)]
    ids = [name for name in ids if columns.distinct(name) >= MANY_LEVELS and columns.recur(name)]
    ids = selection.by_usage(ids)[:_MOST_ENCODED]
    pool = selection.learn("target_encode", columns=ids)
    _add_or_replace(selection, selection.shortlist(pool, selection.top // 2 + 1), ids)


def _add_or_replace(selection: Selection, made: list[Candidate], sources: list[str]) -> None:
    """A source stays beside what was made from it, unless that is shown to be worse than its going."""
    if made:
        selection.attempt(made)
        read = selection.workshop.sources(each[0] for each in made)
        if replaced := [(name,) for name in sources if name in read and (name,) in selection.features]:
            selection.attempt(made, replaced)


def joined_levels(selection: Selection) -> None:
    """Pairs of small categories, as one category."""
    distinct, pairs = selection.columns.distinct, combinations(selection.categories()[:_MOST_JOINED], 2)
    small = [(a, b) for a, b in pairs if distinct(a) * distinct(b) <= _MOST_JOINED_LEVELS]
    best = selection.screen().joins(small, 2)
    selection.attempt([each for _, (a, b) in best for each in selection.workshop.cross("cat", (a,), (b,))])


def pairs_of_ids(selection: Selection) -> None:
    """The mean target and the count of each pair of large categories."""
    columns, workshop = selection.columns, selection.workshop
    ids = [name for name in selection.categories() if columns.distinct(name) >= MANY_LEVELS]
    ids = without_synonyms({name: columns.values(name) for name in ids[:_MOST_PAIRED]})
    pairs = [
        (a, b)
        for a, b in combinations(ids, 2)
        if columns.distinct(a) * columns.distinct(b) > _MOST_JOINED_LEVELS
        and all(says_more(columns.values(x), columns.values(y)) for x, y in ((a, b), (b, a)))
        and columns.recur(a, b)
    ]
    joined = [name for a, b in pairs[:_MOST_PAIRS] for (name,) in workshop.cross("cat", (a,), (b,))]
    pool = selection.learn("target_encode", columns=joined) + workshop.make("count_encode", columns=joined, others=True)
    selection.offer(pool, 2 * _MOST_PAIRS)
