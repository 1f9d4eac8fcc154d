"""Stages for the past of each series and entity."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from treefeat.algorithms.suggestions.keys import says_more, spacing, without_synonyms
from treefeat.algorithms.suggestions.trials import Candidate
from treefeat.core.names import is_marked
from treefeat.frames.types import DATES, NUMBERS, USABLE
from treefeat.frames.values import DAY
from treefeat.modelling.folds import Gap
from treefeat.steps.suggest.calendars import durations, span
from treefeat.steps.suggest.rows import MOST_CLASSES
from treefeat.steps.suggest.selection import MANY_LEVELS, Selection

_MOMENTS = [1, 3, 12, 52]  # each about four times the last; a year of months, and of weeks
_SEASONS = [1, 4]  # the last season alone, and enough of them to average out its noise
_SMOOTHING_ROWS = 3.0
_MOST_ENTITIES = 5
_MOST_PAIRS = 3
_MOST_INPUTS = 4
_MOST_COLUMNS = 20  # from the target's past, in one trial


class History:
    """Every window ends `gap` before its row, so that a recipe can serve one row that far beyond the known past."""

    def __init__(self, selection: Selection, gap: Gap, groups: str | None) -> None:
        clock, columns = selection.rows.clock, selection.columns
        assert clock is not None
        self.selection, self.clock, self.gap, self.target = selection, clock, gap, selection.workshop.target
        self._names = [*filter(None, [groups]), *(name for name in selection.names if name != clock.name)]
        self.series = columns.series_key(self._names, clock.times)
        self._is_number = columns.types[self.target.name].kind in NUMBERS

    def target_past(self) -> None:
        selection, entities = self.selection, self._entities()
        keys = [[name] for name in entities if [name] != self.series]
        pool = [] if self.series is None else self._of_series(self.series) + self._seasons(self.series)
        if self.series != []:
            keys.append([])  # all the rows together
        for key in keys:
            pool += self._of_entity(key) if self.series is None else self._means(key, _MOMENTS[:3])
        for key in self._finer_keys(entities):
            pool += self._smoothed(key, _MOMENTS[1:2]) + self._overall(key)
        best = selection.shortlist(pool, _MOST_COLUMNS)
        if not selection.inform(best, len(pool)):
            selection.inform(best[: _MOST_COLUMNS // 4])  # a few good ones may be lost among the others

    def inputs_past(self) -> None:
        """How far each number lies from its own recent mean, as a price does in a sale."""
        selection, pool = self.selection, list[Candidate]()
        names = [name for name in selection.columns.of_kind(NUMBERS, self._names) if name in selection.names]
        names = [name for name in names if not is_marked(name, self.target.name)]  # those have seen later targets
        for key in [[name] for name in self._entities()[:2]] if self.series is None else [self.series]:
            chosen = selection.by_usage([name for name in names if name not in key])[:_MOST_INPUTS]
            for mean in self._rolling(chosen, key, _MOMENTS[1:3]):
                (name,) = selection.workshop.origins[mean[0]].unit.settings["columns"]
                pool += selection.workshop.cross("sub", (name,), mean)
        selection.offer(pool, _MOST_INPUTS)

    def _entities(self) -> list[str]:
        columns = self.selection.columns
        names = [n for n in columns.of_kind(USABLE, self._names) if columns.are_ids(n) or n in (self.series or ())]
        names = self.selection.by_usage([name for name in names if columns.recur(name)])
        return without_synonyms({name: columns.values(name) for name in names[: 2 * _MOST_ENTITIES]})[:_MOST_ENTITIES]

    def _finer_keys(self, entities: Sequence[str]) -> list[list[str]]:
        """Pairs of entities; or a series in each of its states, such as on and off promotion."""
        columns = self.selection.columns
        if self.series is None:
            pairs = [([a], b) for a, b in combinations(entities, 2) if says_more(columns.values(b), columns.values(a))]
        else:
            states = [name for name in columns.of_kind(USABLE, self._names) if columns.distinct(name) < MANY_LEVELS]
            pairs = [(self.series, name) for name in self.selection.by_usage(states) if name not in self.series][:1]
        keys = [[*key, name] for key, name in pairs if columns.recur(*key, name)]
        return keys[:_MOST_PAIRS]

    def _of_series(self, key: list[str]) -> list[Candidate]:
        pool = self._means(key, [*_MOMENTS, *self._durations(key)]) + self._overall(key)
        if self._is_number:
            pool += self._rolling([self.target.name], key, _MOMENTS[1:3], ["ewm"])
        if not self.target.classes:
            pool += self._rolling([self.target.name], key, _MOMENTS[2:3], ["std", "min", "max", "median"])
        return pool

    def _of_entity(self, key: list[str]) -> list[Candidate]:
        lengths = self._durations(key)
        pool = self._smoothed(key, [*_MOMENTS, *lengths]) + self._rolling(None, key, lengths, ["count"])
        if key:
            pool += self._overall(key) + self._rolling(None, key, ["all"], ["count", "since_last"])
        return pool

    def _seasons(self, key: list[str]) -> list[Candidate]:
        """The value at the same point of earlier seasons: alone, and moved by the change in level since then."""
        workshop, pool = self.selection.workshop, list[Candidate]()
        for season in self._season_keys():
            same = self._means([*key, *season], _SEASONS)
            pool += same
            for level in [] if self.target.classes else self._means(key, [self._level_window()]):
                then = self._rolling(list(level), [*key, *season], _SEASONS)
                for value, old_level in zip(same, then, strict=False):
                    for lift in workshop.cross("sub", value, old_level):
                        pool += [lift, *workshop.cross("add", level, lift)]
        if self._is_number and self._dated and self._step <= 1 and span(self.clock.times) > 2 * 365 * DAY:
            settings = {"time": self.clock.name, "by": key, "gap": self.gap}
            pool += workshop.make("lag", columns=[self.target.name], lags=["364d"], **settings)
        return pool

    def _season_keys(self) -> list[list[str]]:
        """For each season, the columns that say where in it a row lies."""
        workshop, name = self.selection.workshop, self.clock.name
        if not self._dated:
            cycles = [each for each in self.selection.features if workshop.verb(each) == "periodic"]
            return [list(each) for each in cycles if workshop.origins[each[0]].sources == (name,)]
        step, days = self._step, span(self.clock.times) / DAY
        if step < 1:
            part = "hour" if step >= 1 / 24 else "minute_of_day"
            seasons = [[part], [part, "weekday"]]
        elif step < 7:
            seasons = [["weekday"]]
        else:
            seasons = [["week" if step < 28 else "month"]] if step < 365 < days else []
        return [[n for (n,) in workshop.make("periodic", columns=[name], parts=parts)] for parts in seasons]

    def _level_window(self) -> int:
        """The moments whose mean is a series' level: a whole day or week of them where that is the season."""
        if not self._dated or self._step >= 7:
            return _MOMENTS[1]
        return round(1 / self._step) if self._step < 1 else 7

    @property
    def _dated(self) -> bool:
        return self.clock.type.kind in DATES

    @property
    def _step(self) -> float:
        """In days."""
        return spacing(self.clock.times) / DAY

    def _durations(self, key: list[str]) -> list[str | float]:
        step = spacing(self.clock.times, list(map(self.selection.columns.values, key)))
        return durations(step, span(self.clock.times), self._dated)

    def _means(self, key: list[str], windows: list[Any], **settings: Any) -> list[Candidate]:
        """Of the target. Labels have no mean, so their rows are counted by class."""
        if self._is_number:
            return self._rolling([self.target.name], key, windows, **settings)
        if self.target.n_classes > MOST_CLASSES:
            return []
        return self._rolling(None, key, windows, ["count"], per=self.target.name)

    def _smoothed(self, key: list[str], windows: list[Any]) -> list[Candidate]:
        """An entity may have had few events, whose mean says little."""
        return self._means(key, windows, smoothing=_SMOOTHING_ROWS * bool(key))

    def _overall(self, key: list[str]) -> list[Candidate]:
        """The mean of all the past, or each class's share of it."""
        pool = self._smoothed(key, ["all"]) if self._is_number else []
        fewest = 3 if self._is_number else 1  # the mean of two classes is already a share
        if fewest <= self.target.n_classes <= MOST_CLASSES:
            for total in self._rolling(None, key, ["all"], ["count"]):
                for count in self._rolling(None, key, ["all"], ["count"], per=self.target.name):
                    pool += self.selection.workshop.cross("div", count, total)
        return pool

    def _rolling(
        self,
        columns: list[str] | None,
        key: list[str],
        windows: list[Any],
        stats: Sequence[str] = ("mean",),
        **more: Any,
    ) -> list[Candidate]:
        settings = {"time": self.clock.name, "by": key, "stats": list(stats), "gap": self.gap, **more}
        return self.selection.workshop.make("rolling", columns=columns, windows=windows, **settings)
