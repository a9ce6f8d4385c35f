import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import mocnn
from mocnn.local.output import stored_run
from mocnn.store import DirectoryStore
from tests.support.pictures import class_files, digits, encode, write_folder
from tests.support.specs import DIGITS, manifest

ONE = {"population": 1}


def wait_for(check):
    deadline = time.monotonic() + 120
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def trainers(folder):
    def command(path):
        try:
            return path.read_bytes()
        except OSError:
            return b""

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if bytes(folder / "out") in command(path)]


def test_interrupted_runs_leave_no_trainer_and_resume_to_the_same_result(shell):
    # With more threads, the tests that run beside this one would change their number, and so the rounding.
    one_thread = {"env": [{"name": "OMP_NUM_THREADS", "value": "1"}]}
    shell.write(search=ONE, training={"maxEpochs": 50, "patience": 50, "batchSize": 32}, trainer=one_thread)
    for number, how in enumerate((signal.SIGINT, signal.SIGKILL, signal.SIGTERM), start=1):
        process = shell.start("run", "search.yaml", "--output", "out")
        logs = f"out/*/*/logs/net-*-{number}.log"
        wait_for(lambda logs=logs: any("loss" in log.read_text() for log in shell.folder.glob(logs)))
        process.send_signal(how)
        _, said = process.communicate(timeout=60)
        assert (process.returncode, "resumes" in said) == ((-9, False) if how == signal.SIGKILL else (1, True))
        wait_for(lambda: not trainers(shell.folder))
        shell.mocnn("prune", "out", "--yes")
        assert list(shell.folder.glob("out/*/*/checkpoints/*"))

    resumed = shell.run()
    assert resumed["trained"] == 1
    assert resumed["failed"] == 0
    assert "resumed at epoch" in next(shell.folder.glob("out/*/*/logs/net-*-4.log")).read_text()
    assert not list(shell.folder.glob("out/*/*/checkpoints/*"))

    process = shell.start("run", "search.yaml", "--output", "whole")
    wait_for(lambda: list(shell.folder.glob("whole/resources/*")))
    process.send_signal(signal.SIGSTOP)  # or it might end before the next has begun
    try:
        shell.mocnn("run", "search.yaml", "--output", "whole", code=2)
    finally:
        process.send_signal(signal.SIGCONT)
    assert "Another `mocnn run`" in shell.said
    assert "validation images" in process.communicate(timeout=120)[0]
    pieced, whole = (json.loads(next(shell.folder.glob(f"{name}/results/*")).read_text()) for name in ("out", "whole"))
    assert pieced["losses"] == whole["losses"]
    assert pieced["accuracies"] == whole["accuracies"]


LONG = {"maxEpochs": 5000, "patience": 5000, "batchSize": 32}


def is_training(folder):
    return any("loss" in log.read_text() for log in folder.glob("out/*/*/logs/net-*-1.log"))


def test_a_closed_terminal_stops_the_run_at_a_checkpoint(shell):
    shell.write(search=ONE, training=LONG)
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", sys.executable, "-P", "-m", "mocnn", "run", "search.yaml", "--output", "out"]
    with subprocess.Popen(command, cwd=shell.folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            wait_for(lambda: os.read(ours, 4096) and is_training(shell.folder))
        finally:
            os.close(ours)
        assert process.wait(60) == 1
    assert not trainers(shell.folder)
    assert stored_run(DirectoryStore(shell.folder / "out")).phase == "Suspended"
    assert list(shell.folder.glob("out/*/*/checkpoints/*"))


def test_a_run_is_shown_as_running_until_it_is_killed(shell):
    shell.write(search=ONE, training=LONG)
    with shell.start("run", "search.yaml", "--output", "out") as process:
        try:
            wait_for(lambda: is_training(shell.folder))
            assert mocnn.open(shell.folder / "out").phase == "Searching"
        finally:
            process.kill()
    assert mocnn.open(shell.folder / "out").phase == "Suspended"
    wait_for(lambda: not trainers(shell.folder))


def test_an_old_folder_is_reused_only_where_that_is_valid(shell):
    def counts():
        outcome = shell.run()
        return outcome["trained"], outcome["cached"]

    data = write_folder(shell.folder / "data", class_files())
    shell.write(dataset={"source": "data"}, search=ONE)
    assert counts() == (1, 0)
    shell.write(dataset={"source": "data"}, search=ONE | {"generations": 2})
    assert counts() == (1, 1)
    assert "Resuming" in shell.said
    shell.write(dataset={"source": "data"}, search=ONE)
    assert counts() == (0, 1)
    assert "new run" in shell.said
    (data / "cat/000.png").rename(data / "cat/renamed.png")
    assert counts() == (0, 1)
    (data / "cat/001.png").write_bytes(encode(digits(0)[77]))
    assert counts() == (1, 0)
    assert shell.mocnn("list", "out").count("Succeeded") == 4


def test_a_failed_search_exits_1_and_is_tried_afresh(shell):
    shell.write(search=ONE, training={"learningRate": 1e30})
    for _ in range(2):
        outcome = shell.run(code=1)
        assert outcome["phase"] == "Failed"
        assert outcome["failed"] == 1
        assert outcome["front"] == []
        assert "Diverged" in outcome["message"]
    assert len(list(shell.folder.glob("out/*/*/logs/net-*"))) == 2


def test_input_to_correct_exits_2(shell):
    (shell.folder / "search.yaml").write_text(manifest(DIGITS + "search: {populaton: 5}"))
    assert shell.run(code=2)["reason"] == "InvalidSpec"
    assert "spec.search.populaton: unknown field" in shell.said

    write_folder(shell.folder / "data", class_files(["\x1b[2Jcat [bold]"]))
    shell.write(dataset={"source": "data"})
    assert shell.run(code=2)["reason"] == "InvalidDataset"
    assert r"only \x1b[2Jcat [bold]" in shell.said


@pytest.mark.parametrize(
    "arguments",
    [
        "run absent.yaml -o out",
        "run search.yaml -o search.yaml",
        "front ./absent",
        "front a-name",
        "upload search.yaml",
    ],
)
def test_wrong_paths_get_a_message(shell, arguments, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(shell.folder / "no-kubeconfig"))
    shell.write()
    shell.mocnn(*arguments.split(), code=2)
    assert shell.said.startswith("Error: ")


def test_it_runs_without_the_calls_that_windows_lacks(shell, monkeypatch, tmp_path):
    """`make lint` checks the source against Windows' library too."""
    lacking = "pwrite", "pread", "sched_getaffinity", "killpg"
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(f"import os\nfor name in {lacking}: delattr(os, name)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    shell.write(search={"population": 1})
    assert shell.run()["front"]
