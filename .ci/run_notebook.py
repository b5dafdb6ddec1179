"""Execute a notebook at a small size in the current folder: `run_notebook.py NOTEBOOK WHEEL`."""

import sys
from pathlib import Path

import nbclient
import nbformat

notebook = nbformat.read(sys.argv[1], as_version=4)
(parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
parameters.source += f"\nSOURCE, STEPS, EVAL_RUNS, PAPER_RECIPES = {sys.argv[2]!r}, 5e4, 1, ['mild']"
# Its training cell runs a second time, as after a disconnect.
notebook.cells += [nbformat.v4.new_code_cell(cell.source) for cell in notebook.cells if "resume=" in cell.source]
nbclient.NotebookClient(notebook, timeout=600).execute()
assert Path("aibo-quiet.onnx").read_bytes() == Path("qw-jax-runs/aibo-quiet/policy.onnx").read_bytes()
assert Path("qw-jax-runs/reproduction/report.html").exists()
print("The notebook ran.")
