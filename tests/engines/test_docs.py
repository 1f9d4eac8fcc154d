import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "deployment.md"


@pytest.mark.xdist_group("spark")
def test_the_spark_example(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = PAGE.read_text()
    setup, example = (re.search(rf"```{fence}\n(.*?)```", page, re.S)[1] for fence in ("python", "python spark"))
    for name in ("new.parquet", "spark_features"):  # the JVM has its own working directory
        example = example.replace(f'"{name}"', repr(str(tmp_path / name)))
    exec(setup + example, {})
    assert (tmp_path / "spark_features" / "_SUCCESS").exists()
