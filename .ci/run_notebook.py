"""Execute a notebook at a small size, in the current folder and a kernel like Colab's: `run_notebook.py NOTEBOOK`."""

import sys
from pathlib import Path

import nbclient
import nbformat
from nbformat.v4 import new_code_cell

SMALL = {
    "quiet_walking": "STEPS, EVAL_RUNS, PAPER_RECIPES, FILM_S = 5e4, 1, ['mild'], 0.2",
    "multi_gait": "CONTROLLERS, TRIES, FILM_S = ['trot-2.4'], 1, 0.2",
}
CHECKS = {
    "quiet_walking": """
colab.drive.mount.assert_called_once()
colab.files.download.assert_called_once_with("aibo-quiet.onnx")
assert Path("aibo-quiet.onnx").read_bytes() == Path("qw-jax-runs/aibo-quiet/policy.onnx").read_bytes()
""",
    "multi_gait": """
colab.drive.mount.assert_not_called()
assert figures["robots"]["a1"]["trot-2.4"]["speeds_held"]
""",
}

name, notebook = Path(sys.argv[1]).stem, nbformat.read(sys.argv[1], as_version=4)
(parameters,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
parameters.source += f"\n{SMALL[name]}"
notebook.cells = [
    new_code_cell(Path(__file__).with_name("colab_kernel.py").read_text()),
    *notebook.cells,
    # A training cell runs a second time, as after a disconnect.
    *(new_code_cell(cell.source) for cell in notebook.cells if "resume=" in cell.source),
    new_code_cell(f"check_nothing_was_replaced(){CHECKS[name]}"),
]
nbclient.NotebookClient(notebook, timeout=600).execute()
print(f"The notebook {name} ran.")
