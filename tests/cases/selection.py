from tests.cases.rows import NUMBERS, TARGETS, case

CASES = [
    *(case("rescale", NUMBERS, method=method) for method in ("log", "sqrt", "box-cox", "yeo-johnson", "standard")),
    case("rescale", NUMBERS, standardize=False, drop=True),
    case("reduce", columns=["x", "count"], n_components=2),
    case("reduce", columns=NUMBERS, n_components=0.9, standardize=False, drop=True),
    *(
        case("select", target="y", exclude=TARGETS, method=method)
        for method in ("auto", "pearson", "spearman", "anova", "chi2", "iv", "importance")
    ),
    case("select", target="y", exclude=TARGETS, top=3, keep="city"),
    case("select", target="amount", exclude=TARGETS, weight="weight", threshold=0.2),
    case("select", target="class", exclude=TARGETS),
    case("select", target="y", exclude=TARGETS, top=9, correlation=0.9),
]
