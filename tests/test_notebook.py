"""The tour runs top to bottom in a real kernel, and shows each table and plot once."""

import os
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

import treefeat

pytestmark = pytest.mark.xdist_group("notebook")  # so that it runs once

TOUR = Path(__file__).parents[1] / "docs" / "examples" / "tour.ipynb"
AFTERWARDS = {
    "bar": 'treefeat.core.progress.DELAY_SECONDS = 0\n_ = credit.tf.profile("Status")',
    "beside pyplot": '%matplotlib inline\nloans.tf.plot.bins("Income")',
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """The tour's code cells after a run, and then those of `AFTERWARDS`."""
    notebook, directory = nbformat.read(TOUR, 4), tmp_path_factory.mktemp("tour")
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in AFTERWARDS.values()]
    # With no directories to search, the kernel is this interpreter and not one that the user installed.
    manager = AsyncKernelManager(kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    environment = {**os.environ, "PYTHONPATH": str(Path(treefeat.__file__).parents[1]), "IPYTHONDIR": str(directory)}
    NotebookClient(notebook, km=manager, timeout=120).execute(cwd=str(directory), env=environment, cleanup_kc=True)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def shown(cell, kind):
    return [output.data[kind] for output in cell.outputs if kind in output.get("data", {})]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def test_it_is_stored_without_outputs():
    notebook = nbformat.read(TOUR, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") or cell.metadata for cell in notebook.cells)


def test_each_cell_shows_one_table_or_one_plot(cells):
    for cell in cells[1 : -len(AFTERWARDS)]:
        if cell.source.endswith(".recipe()"):
            continue
        is_plot = ".tf.plot." in cell.source
        tables = [html for html in shown(cell, "text/html") if "<table" in html]
        assert (len(shown(cell, "image/png")), len(tables)) == (is_plot, not is_plot), cell.source
        assert "Warning" not in printed(cell)


def test_a_recipe_shows_what_it_learned(cells):
    ((html,),) = (shown(cell, "text/html") for cell in cells if cell.source.endswith(".recipe()"))
    assert ">Income_bin_from_Status</td>" in html


def test_slow_work_shows_a_bar(cells):
    assert "profile:   0%" in printed(cells[-2])


def test_a_plot_shows_once_beside_pyplot(cells):
    assert len(shown(cells[-1], "image/png")) == 1
