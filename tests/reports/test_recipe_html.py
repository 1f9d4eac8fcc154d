from xml.etree import ElementTree

from tests.frames import columns
from treefeat.recipe.description import recipe_html

NAME = "<b>a & $b$</b>"


def test_users_text_is_escaped(make):
    recipe = make({NAME: ["<i>", "x"]}).tf.onehot(NAME).tf.recipe()
    page = ElementTree.fromstring(recipe_html(repr(recipe), columns(recipe.describe())))
    assert {each.tag for each in page.iter()} == {"div", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    assert page.find("pre").text == repr(recipe)
    assert [cell.text for cell in page.iter("td")][:3] == ["1", "onehot", NAME]


def test_it_shows_which_level_is_in_which_bin(make):
    recipe = make({"k": ["a", "b, c", "d"]}).tf.discretize("k", [["a", "b, c"], ["d"]]).tf.recipe()
    cells = [cell.text for cell in ElementTree.fromstring(recipe._repr_html_()).iter("td")]
    assert cells[3] == '2 bins: {"a", "b, c"}, {"d"}'


def test_an_unfitted_recipe_shows_only_its_code():
    assert [each.tag for each in ElementTree.fromstring(recipe_html("code"))] == ["pre"]


def test_a_long_table_is_cut():
    page = ElementTree.fromstring(recipe_html("code", {"step": list(range(1000))}))
    assert len(list(page.iter("td"))) == 200
    assert page.find("p").text.startswith("The first 200 of 1,000 rows")
