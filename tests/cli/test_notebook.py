"""The tutorial's notebook."""

import json

from tests.support.examples import run_example, write_photos
from tests.support.specs import ROOT

CELLS = json.loads((ROOT / "examples/tutorial.ipynb").read_text())["cells"]
CODE = [cell for cell in CELLS if cell["cell_type"] == "code"]

# As a notebook does, it shows the value of a cell's last line.
KERNEL = """
import ast
names = {{}}
for cell in {cells!r}:
    statements = ast.parse(cell).body
    last = statements.pop().value if isinstance(statements[-1], ast.Expr) else ast.Constant(None)
    exec(ast.unparse(statements), names)
    value = eval(ast.unparse(last), names)
    print(value._repr_html_() if hasattr(value, "_repr_html_") else repr(value))
"""


def test_it_is_stored_without_outputs():
    assert not any(cell["outputs"] for cell in CODE)


def test_its_cells_run_in_order_and_show_what_it_promises(tmp_path):
    write_photos(tmp_path / "flowers")
    write_photos(tmp_path / "more-flowers", start=30, count=10)
    shown = run_example(KERNEL.format(cells=["".join(cell["source"]) for cell in CODE]), tmp_path)
    promised = "M FLOPs", "<iframe", "known=False", "Images: 20\nAccuracy: "
    assert [each for each in promised if each not in shown] == []
