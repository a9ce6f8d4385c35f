"""Installed away from the checkout. The dependencies are borrowed from this environment, since torch is 5 GB."""

import re
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.examples import run_example, write_photos
from tests.support.pictures import photo
from tests.support.specs import ROOT


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_readmes_python_and_the_command_run_when_installed(shell, origin, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(*command):
        return subprocess.run(command, cwd=shell.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    if origin == "wheel":
        run(sys.executable, "-m", "build", "--outdir", shell.folder, ROOT)
    requirement = next(shell.folder.glob("*.whl")) if origin == "wheel" else f"git+{ROOT.as_uri()}"
    environment = shell.folder / "env"
    venv.create(environment, with_pip=True)
    run(environment / "bin/pip", "install", "--no-deps", requirement)
    (next(environment.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert str(environment) in run(environment / "bin/python", "-c", "import mocnn_trainer; print(mocnn_trainer)")

    write_photos(shell.folder / "photos")
    photo(0).save(shell.folder / "new-photo.jpg")
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert re.search(r"daisy|rose", run_example(code, shell.folder, environment / "bin/python"))
    run(environment / "bin/mocnn", "report", "runs/photos")
    assert (shell.folder / "report.html").stat().st_size > 1_000_000
