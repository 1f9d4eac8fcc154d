import inspect
from pathlib import Path

import jedi
import pytest
from IPython.core.completer import IPCompleter, provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import treefeat
from treefeat.core.registry import VERBS


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    """Processes that share jedi's cache can read a file that another is still writing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jedi.settings, "cache_directory", str(tmp_path_factory.mktemp("jedi")))
        yield


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell(config=config, ipython_dir=str(tmp_path_factory.mktemp("ipython")))
    yield shell
    shell.cleanup()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("frame.tf.disc", "discretize"),
        ('frame.tf.onehot("x").t', "tf"),
        ('frame.tf.onehot("x").hea', "head"),
        ('frame.tf.periodic("x", 2).tf.onehot("x").tf.drop("x").tf.fill_na().tf.prof', "profile"),
        ('(frame\n    .tf.onehot("x")\n    .tf.plot.ro', "roc"),
        ("frame.tf.apply(recipe).tf.collect().tf.recipe().sa", "save"),
        ('frame.tf.drop("z").tf.onehot("x", min_f', "min_frequency="),
        ('treefeat.Recipe().onehot("x").drop("x").disc', "discretize"),
    ],
)
def test_ipython_completes_along_a_chain(shell, make, typed, expected):
    namespace = {"frame": make({"x": [1]}), "treefeat": treefeat}
    completer = IPCompleter(shell=shell, namespace=namespace, global_namespace={})
    with provisionalcompleter():
        assert expected in [each.text for each in completer.completions(typed, len(typed))]


@pytest.mark.parametrize("frame", ["pandas.DataFrame()", "polars.DataFrame()", "polars.LazyFrame()"])
def test_an_editor_completes_from_the_source(frame):
    code = f'import pandas, polars, treefeat\ntreefeat.tf({frame}).onehot("x").tf.drop("x").tf.disc'
    project = jedi.Project(Path(treefeat.__file__).parents[1])
    script = jedi.Script(code, project=project, environment=jedi.InterpreterEnvironment())
    assert [each.name for each in script.complete()] == ["discretize"]


def test_methods_keep_their_help(make):
    accessor = make({"x": [1]}).tf
    for verb in VERBS:
        shown, written = getattr(accessor, verb), getattr(treefeat.Recipe(), verb)
        assert (shown.__name__, shown.__doc__) == (verb, written.__doc__)
        assert inspect.signature(shown).parameters == inspect.signature(written).parameters
