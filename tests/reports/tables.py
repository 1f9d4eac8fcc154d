from tests.frames import columns


def by_column(report):
    """A report's rows as dicts, by the feature that each is about."""
    table = columns(report)
    return {name: {key: values[row] for key, values in table.items()} for row, name in enumerate(table["column"])}
