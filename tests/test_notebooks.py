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


def test_every_picture_shows_while_the_notebook_is_not_trusted(code_cells):
    """JupyterLab then draws no SVG and no widget. It prefers HTML to PNG, and removes its frames."""
    for cell in code_cells:
        for output in cell["outputs"]:
            assert output["output_type"] != "error"
            forms = output.get("data", {})
            if {"image/svg+xml", "application/vnd.jupyter.widget-view+json"} & set(forms):
                assert "image/png" in forms
            _, _, after_frame = "".join(forms.get("text/html", "")).partition("</iframe>")
            assert not after_frame or 'src="data:image/png' in after_frame
