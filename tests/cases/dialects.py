"""How a case says which dialects of SQL refuse it."""

from tests.cases.rows import Case


class _Refused(Case):
    dialects: tuple[str, ...]


def refused(case, *dialects):
    """The case, for which these dialects must raise an error that names its step: `refused(case(...), "sqlite")`."""
    marked = _Refused(*case)
    marked.dialects = dialects
    return marked


def refuses(dialect, case):
    return isinstance(case, _Refused) and dialect in case.dialects
