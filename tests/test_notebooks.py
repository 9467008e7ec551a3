"""The stored notebooks can be read in JupyterLab, straight from a fresh clone."""

import json

import pytest

from helpers import ROOT

# In a window 1280 pixels wide, beside its file browser, JupyterLab 4.7 has 823 pixels for letters that are 7.83 wide.
# That is 105 letters, and this limit leaves room for line numbers.
LONGEST_LINE = 100


@pytest.fixture(params=sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def code_cells(request):
    cells = json.loads(request.param.read_text("utf-8"))["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def test_no_line_of_code_is_cut_off(code_cells):
    lines = [line for cell in code_cells for line in "".join(cell["source"]).splitlines()]
    assert [line for line in lines if len(line) > LONGEST_LINE] == []
