"""How much a hand-written chain of `lag`, `rolling` and `join` cuts the test loss of real tasks.

`python -m benchmarks.past_tasks FOLDER [PATTERN]`, where the folder holds `judge.py` and its data.
"""

import importlib
import re
import sys

import treefeat  # noqa: F401
from benchmarks.timing import heading, row


def aus_retail(chain, by):
    chain = chain.tf.rolling("Turnover", [1, 3, 12, 52], by=by).tf.lag("Turnover", ["12mo", "15mo", "24mo"], by=by)
    return chain.tf.pipe(seasonal("Turnover", by, "12mo", "15mo"), name="seasonal").tf.periodic("Month")


def seasonal(target, by, season, before):
    """The value a season ago, moved by the change in level since then."""

    def named(words):
        return f"{target}_{words}_by_{'_x_'.join(by)}"

    def moved(frame):
        change = frame[named("mean_1")] - frame[named(f"lag_{before}")]
        return frame.assign(moved=frame[named(f"lag_{season}")] + change)

    return moved


def against_recent(chain, columns, window, by):
    """Each number's difference from its own recent mean."""
    means = {name: f"{name}_mean_{window}_by_{'_x_'.join(by)}" for name in columns}

    def differences(frame):
        changes = {f"{name}_change": frame[name] - frame[mean] for name, mean in means.items()}
        return frame.assign(**changes).drop(columns=list(means.values()))

    return chain.tf.rolling(columns, window, by=by).tf.pipe(differences)


def orange_juice(chain, by):
    prices = [f"price{brand}" for brand in range(1, 12)]

    def own_price(frame):
        return frame.assign(price=sum(frame[name] * (frame["brand"] == name[5:]) for name in prices))

    chain = chain.tf.pipe(own_price).tf.rolling("logmove", [12, 52], by=by, stats=["mean", "median"])
    return against_recent(chain, ["price", "deal", "feat"], 12, by).tf.drop("date")


def pedestrian(chain, by):
    chain = chain.tf.periodic("Date_Time").tf.lag("Count", ["24h", "7d", "14d", "21d", "364d"], by=by)
    same_hour = [*by, "Date_Time_weekday", "Date_Time_hour"]
    chain = chain.tf.rolling("Count", [3, 12], by=same_hour, stats="median").tf.rolling("Count", [1, 24, 168], by=by)
    return chain.tf.drop("Date_Time")


def stallion(chain, by):
    chain = chain.tf.rolling("volume", [1, 3, 12, 52], by=by).tf.lag("volume", ["12mo", "14mo"], by=by)
    chain = chain.tf.pipe(seasonal("volume", by, "12mo", "14mo"), name="seasonal").tf.periodic("date")
    prices = ["price_regular", "price_actual", "discount", "discount_in_percent"]
    return against_recent(chain, prices, 3, by).tf.drop("date")


def flights(chain, _):
    for key in ("carrier", "origin", "dest"):
        chain = chain.tf.rolling("late15", ["3h", "1d", "30d"], by=key, smoothing=2)
    chain = chain.tf.rolling("late15", [1, "all"], by="tailnum").tf.rolling("late15", "all", by="flight", smoothing=10)
    chain = chain.tf.rolling(None, "1d", by="tailnum", stats=["count", "since_last"])
    return chain.tf.rolling("late15", ["1h", "3h"]).tf.drop(["tailnum", "flight", "sched_dep"])


def movielens(chain, _):
    chain = chain.tf.rolling("rating", [1, 3, 12, 52, "3h", "30d"], by="userId")
    for key in ("userId", "movieId"):
        chain = chain.tf.rolling("rating", "all", by=key, stats=["mean", "std", "count", "since_last"], smoothing=5)
    chain = chain.tf.rolling("rating", "all", by=["userId", "genres"]).tf.rolling("rating", "all", by="genres")
    return chain.tf.drop(["movieId", "title", "genres", "userId", "timestamp"])


def football(chain, _):
    for key in ("home_team", "away_team"):
        chain = chain.tf.rolling("outcome", [12, 52, "all"], by=key, smoothing=5)
        chain = chain.tf.rolling(None, ["4y", "all"], by=key)
    chain = chain.tf.rolling("outcome", "all", by=["home_team", "away_team"], smoothing=3)
    return chain.tf.drop(["city", "country"])


def journey_spend(chain, tables):
    bought = {"table": tables["transactions"], "name": "bought", "by": "household_id"}
    bought["time"] = ("cutoff", "transaction_timestamp")
    chain = chain.tf.rolling("sales_value", ["7d", "28d", "84d"], stats="sum", **bought)
    chain = chain.tf.rolling("basket_id", ["28d", "84d"], stats="n_unique", **bought)
    return chain.tf.rolling(None, "all", stats="since_last", **bought).tf.drop("cutoff")


def lahman_salary(chain, tables):
    numbers = {
        "batting": ["G", "AB", "R", "H", "HR", "RBI", "BB"],
        "pitching": ["W", "GS", "SV", "IPOuts", "SO", "ERA"],
        "fielding": ["G", "GS", "InnOuts"],
    }
    for name, columns in numbers.items():
        chain = chain.tf.rolling(
            columns, ["1y", "3y", "all"], stats="sum", by="playerID", table=tables[name], name=name
        )
    for name in ("batting", "awardsplayers"):
        chain = chain.tf.join(tables[name], on="playerID", name=name, stats=["count", "since_first", "since_last"])
    chain = chain.tf.join(tables["teams"], ["W", "attendance"], on="teamID", name="teams")
    return chain.tf.join(tables["people"], ["birthYear", "debut"], on="playerID", name="people").tf.drop("playerID")


def nafld(chain, tables):
    chain = chain.tf.join(tables["labs"], on="id", name="labs", stats=["count", "mean", "min", "max"], per="test")
    chain = chain.tf.join(tables["labs"], "days", on="id", name="labs", stats=["count", "min", "max"])
    chain = chain.tf.join(tables["diagnoses"], on="id", name="diagnoses", stats=["count", "max"], per="event")
    return chain.tf.join(tables["diagnoses"], "days", on="id", name="diagnoses", stats=["count", "min", "max"]).tf.drop(
        "id"
    )


# With the change in loss, in percent, that code written for each task alone reached.
CHAINS = {
    aus_retail: -62.3, orange_juice: -11.9, pedestrian: -53.2, stallion: -27.0,
    flights: -9.0, football: -2.7, movielens: -19.7,
    journey_spend: -1.0, lahman_salary: -56.8, nafld: -10.5,
}  # fmt: skip


def change(judge, make):
    """A test row may use the targets of earlier test rows only where the task has a gap."""
    task = judge.load(make.__name__)
    tables = {name: table["frame"] for name, table in task.tables.items()}
    chain = task.train.tf.roles(target=task.target, time=task.time, gap=task.gap)
    made = make(chain, tables or task.entities[0])
    test = task.test if task.gap else task.test.drop(columns=task.target)
    replayed = test.tf.apply(made.tf.recipe())
    return 100 * (judge.loss(task, made, replayed) / judge.loss(task, task.train, task.test) - 1)


def main(folder, only=""):
    sys.path.insert(0, folder)
    judge = importlib.import_module("judge")
    heading("Percent change in test loss against the raw columns", "task", "chain", "reference")
    for make, reference in CHAINS.items():
        if re.search(only, make.__name__):
            found = change(judge, make)
            row(make.__name__, f"{found:+.1f}" if found <= reference + 2 else f"**{found:+.1f}**", reference)


if __name__ == "__main__":
    main(*sys.argv[1:])
