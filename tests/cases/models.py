from tests.cases.rows import TARGETS, case

# Estimators as a saved recipe holds them, which print as code that needs no import.
SMALL_BOOSTER = {"class": "XGBRegressor", "params": {"n_estimators": 40}}
CONVERGING = {"class": "LogisticRegression", "params": {"solver": "newton-cg"}}

CASES = [
    *(case("leaves", target="y", exclude=TARGETS, output=output) for output in ("index", "category", "onehot")),
    case("leaves", target="amount", exclude=TARGETS, model="forest"),
    case("leaves", target="class", exclude=TARGETS, model="tree"),
    case("leaves", target="class", exclude=TARGETS),
    case("leaves", target="class", exclude=TARGETS, model="lightgbm", n_estimators=3),
    case("predict", target="amount", exclude=TARGETS, model=SMALL_BOOSTER, offset="count", weight="weight"),
    case("predict", target="y", exclude=TARGETS, model="lightgbm"),
    case("predict", target="class", exclude=TARGETS, model="tree"),
    case("predict", target="class", exclude=TARGETS, model=CONVERGING),
    case("additive", target="y", exclude=TARGETS),
    case("additive", target="class", exclude=TARGETS, pieces=1),
    case("additive", target="amount", exclude=TARGETS, weight="weight"),
    *(
        case("fill_na", exclude=TARGETS, method=method)
        for method in ("below", "above", "mean", "median", "mode", "model")
    ),
    case("fill_na", exclude=TARGETS, value=-1),
    case("fill_na", exclude=TARGETS, method="model", draw=1),
]
