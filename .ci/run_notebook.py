"""Execute a notebook at a small size in the current folder: `run_notebook.py NOTEBOOK WHEEL`."""

import json
import sys
from pathlib import Path

import nbclient
import nbformat

SMALL = {
    "quiet_walking": "STEPS, EVAL_RUNS, PAPER_RECIPES = 5e4, 1, ['mild']",
    "multi_gait": "CONTROLLERS, TRIES, FILM_S = ['trot-2.4'], 1, 0.2",
}

name, notebook = Path(sys.argv[1]).stem, nbformat.read(sys.argv[1], as_version=4)
(parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
parameters.source += f"\nSOURCE = {sys.argv[2]!r}\n{SMALL[name]}"
# A training cell runs a second time, as after a disconnect.
notebook.cells += [nbformat.v4.new_code_cell(cell.source) for cell in notebook.cells if "resume=" in cell.source]
nbclient.NotebookClient(notebook, timeout=600).execute()
if name == "quiet_walking":
    assert Path("aibo-quiet.onnx").read_bytes() == Path("qw-jax-runs/aibo-quiet/policy.onnx").read_bytes()
    assert Path("qw-jax-runs/reproduction/report.html").exists()
else:
    assert json.loads(Path("qw-jax-runs/multigait/figures.json").read_text())["robots"]["a1"]["trot-2.4"]["speeds_held"]
print(f"The notebook {name} ran.")
