from tests.cases.rows import TARGETS, case

CASES = [
    *(case("leaves", target="y", exclude=TARGETS, output=output) for output in ("index", "category", "onehot")),
    case("leaves", target="amount", exclude=TARGETS, model="forest"),
    case("leaves", target="class", exclude=TARGETS, model="tree"),
    case("leaves", target="class", exclude=TARGETS),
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
