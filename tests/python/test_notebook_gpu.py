"""The wheel in a real notebook kernel, with PyTorch on a real GPU. Run `make wheel` first."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("cuda_gpu")]

DIST = Path(__file__).resolve().parents[2] / "dist"
START = """import json, kerntime, torch
weights = torch.randn(2048, 2048, device="cuda")
(weights @ weights).sum().item()
def summary(report):
    counts = [row["count"] for row in report["operations"] if "tanh" in row["name"]]
    print(json.dumps([kerntime.__file__, counts, report["lines"][0]["line"], report["trust"]["complete"]]))"""
CELL = """%%kerntime
for turn in range({}):
    (weights @ weights).tanh().sum().item()"""


def test_the_wheel_records_a_pytorch_cell_twice(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    pytest.importorskip("torch")
    wheel = next(DIST.glob(f"kerntime-*_{platform.machine()}.whl"), None) or pytest.skip("there is no wheel in dist/")
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path, wheel], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    cells = [START, CELL.format(20), "summary(_)", CELL.format(30), "summary(_)"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(notebook, cwd=str(tmp_path))

    module = str(tmp_path / "kerntime" / "__init__.py")
    for recorded, summary, count in ((1, 2, 20), (3, 4, 30)):
        shown = notebook.cells[recorded].outputs[-1].data
        print(shown["text/plain"])
        assert "<iframe" in shown["text/html"] and "GPU operations" in shown["text/plain"]
        assert json.loads(notebook.cells[summary].outputs[0].text) == [module, [count], 3, True]
