"""The batch-size optimizer through Zeus's client, and its file under concurrent and killed jobs."""

import contextlib
import gzip
import sqlite3
from collections import Counter

import pytest
from harness import cards
from harness.program import ROOT

SETUP = """
import os, sys
from ergtop.zeus.monitor import Measurement, ZeusMonitor
from ergtop.zeus.optimizer.batch_size import BatchSizeOptimizer, JobSpec

class Scripted(ZeusMonitor):
    def end_window(self, *arguments, **keywords):
        super().end_window(*arguments, **keywords)
        return Measurement(10.0, {0: 3000.0})

monitor = Scripted([0], [])
EPOCHS = {16: 99, 32: 6, 64: 4, 128: 5}

def client(path, rank=0, **changes):
    spec = dict(job_id="net-1", job_id_prefix="net", batch_sizes=[64, 16, 32, 128],
                default_batch_size=32, target_metric=0.9, mab_seed=7)
    return BatchSizeOptimizer(monitor, path, JobSpec(**spec | changes), rank)

def attempt(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"

def finish(optimizer):
    size = optimizer.get_batch_size()
    optimizer.on_train_begin()
    while not optimizer.training_finished:
        optimizer.on_evaluate((optimizer.cur_epoch + 1) / EPOCHS[size] - 0.1)
    return size

def train(path, **changes):
    return attempt(lambda: finish(client(path, **changes)))
"""


@pytest.fixture(autouse=True)
def gpu(machine):
    return machine.add(cards.h100())


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "sizes.db")


@pytest.fixture
def job(python, path):
    return lambda: python.session(f"{SETUP}\npath = {path!r}")


def trials(path, columns="batch_size, stage, outcome"):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute(f"SELECT {columns} FROM trials ORDER BY job, number").fetchall()


def test_a_job_learns_over_its_runs(job, path, tmp_path):
    first = job()
    assert first("train(path)") == 32
    assert first("train(path)") == (
        "ZeusBSOTrainFailError: net-1: batch size 16 has not reached the target in 13 epochs, and "
        "has cost over 2.00 times as much as the cheapest run. Run the job again."
    )
    again = "[train('sqlite+aiosqlite:///' + path) for _ in range(8)]"
    assert job()(again) == [64, 128, 64, 32, 128, 64, 64, 64]
    rows = trials(path, "number, stage, outcome, epochs, energy_j, elapsed_s")
    assert rows[:2] == [
        (1, "pruning", "reached", 6, 18e3, 60),
        (2, "pruning", "stopped", 13, 39e3, 130),
    ]
    assert rows[-1] == (10, "sampling", "reached", 4, 12e3, 40)
    assert {each.name for each in tmp_path.iterdir()} == {"sizes.db", "sizes.db-lock"}


def test_a_running_trial_is_waited_for_and_a_killed_one_is_not(job, path):
    doomed, other = job(), job()
    assert other("train(path)") == 32
    assert doomed("(kept := client(path)).get_batch_size()") == 16
    assert other("train(path)") == 32
    doomed.close()
    assert other("client(path).get_batch_size()") == 16
    assert trials(path)[1:] == [
        (16, "pruning", "lost"),
        (32, "meanwhile", "reached"),
        (16, "pruning", "lost"),
    ]


def test_a_forked_worker_and_a_change_of_folder_do_no_harm(python, path, tmp_path):
    code = """
os.chdir(sys.argv[1])
optimizer = client("sizes.db")
optimizer.get_batch_size()
os.chdir("/")
if os.fork() == 0:
    sys.exit()
os.wait()
show([train(sys.argv[1] + "/sizes.db"), finish(optimizer)])
"""
    assert python(SETUP + code, tmp_path) == [32, 32]
    assert trials(path) == [(32, "pruning", "reached"), (32, "meanwhile", "reached")]


def test_many_jobs_at_once_while_one_is_killed(job, path):
    *workers, doomed = (job() for _ in range(4))
    for worker in workers:
        worker.ask("[train(path) for _ in range(8)]")
    doomed("train(path)")
    doomed.ask("[train(path) for _ in range(10**6)]")
    answers = [workers[0].answer()]
    doomed.close()
    answers += [worker.answer() for worker in workers[1:]]
    assert all(one in (32, 64, 128) or "TrainFail" in one for each in answers for one in each)
    assert workers[0]("[train(path) for _ in range(9)]")[-1] == 64
    rows = trials(path, "number, batch_size, stage, outcome")
    assert [row[0] for row in rows] == list(range(1, len(rows) + 1)) and len(rows) > 3 * 8 + 9
    assert "running" not in {row[3] for row in rows}
    pruned = Counter(row[1] for row in rows if row[2] == "pruning" and row[3] != "lost")
    assert pruned == {16: 1, 32: 2, 64: 2, 128: 2}


def test_mistakes_are_named(job, path, tmp_path):
    session = job()
    assert session("train(path, batch_sizes=[128, 64, 32, 16, 16])") == 32
    (tmp_path / "notes.txt").write_text("mine")
    for call, words in {
        "client, path, eta_knob=0.7": "RuntimError: net-1: eta_knob was 0.5 when this job",
        "client, path, batch_sizes=[32]": "batch_sizes was '16,32,64,128' when",
        "client, path, default_batch_size=7": "ValueError: default_batch_size takes one of the",
        "client, path, batch_sizes=[]": "ValueError: batch_sizes takes",
        "client, path, max_epochs=0": "ValueError: max_epochs takes a whole number from 1 up",
        "client, path, beta_knob=0": "ValueError: beta_knob takes",
        "client, path, job_id='other'": "ValueError: job_id 'other' has to begin with 'net'",
        "client, 'http://127.0.0.1:1'": "ZeusBSOConfigError: There is no server to reach",
        f"client, '{tmp_path}/notes.txt'": "is not an ergtop batch-size history",
        f"client, '{tmp_path}/no/x.db'": "No such file or directory",
        "client(path, rank=1).get_batch_size": "ZeusBSOBadOperationError",
        "client(path).on_evaluate, 1": "OperationOrderError: Call get_batch_size before",
    }.items():
        assert words in session(f"attempt({call})")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert session("client(path, job_id=None, mab_prior_precision=1e-14).job.job_id")[:4] == "net-"
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE trials SET energy_j = -1")
    assert "damaged or was edited (trial 1 makes no sense)" in session("train(path)")


def test_costs_on_other_gpus_are_not_mixed_in(job, machine, gpu):
    assert job()("train(path)") == 32
    gpu.name = "NVIDIA H200"
    assert "'hardware' was '1 x NVIDIA H100 80GB HBM3' when" in job()("train(path)")


def test_a_file_of_version_1_is_carried_on(job, path):
    """It was written by two runs of train(), and a third that was killed."""
    with open(path, "wb") as file:
        file.write(gzip.decompress((ROOT / "tests/recordings/batch-sizes-1.db.gz").read_bytes()))
    assert job()("[train(path), train(path)]") == [64, 128]
    outcomes = [outcome for (outcome,) in trials(path, "outcome")]
    assert outcomes == ["reached", "stopped", "lost", "reached", "reached"]
