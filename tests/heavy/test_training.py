"""The callbacks, in real training runs on the CPU. The GPUs that they measure are stand-ins."""

import json
import os
import socket
from pathlib import Path

import pytest
from harness import cards
from harness.program import ROOT
from harness.standin import GIB

HOME = Path(os.environ.get("TRAINING_PYTHON", ROOT / "build/training-python")).resolve()
WATTS = (100, 200, 400)
# As in train.py.
STEP_S, EVALUATION_S = 0.04, 0.5


@pytest.fixture
def train(python, machine, tmp_path):
    """Returns rank 0's log and messages, given each rank's GPUs."""
    for watts, used_gib in zip(WATTS, (1, 7, 30), strict=True):
        gpu = machine.add(cards.h100(power_mw=watts * 1000))
        gpu.memory_used_bytes = used_gib * GIB
    python.argv = [HOME / "bin/python"]
    # torch does not run under the sanitizer.
    alone = {"LD_PRELOAD": None, "ERGTOP_LIBRARY": ROOT / "build/libergtop.so"}
    alone |= {"HF_HUB_OFFLINE": 1, "HF_HOME": tmp_path, "OMP_NUM_THREADS": 1}
    alone |= {"PYTHONDONTWRITEBYTECODE": None}

    def run(framework, *gpus, name="train.py"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free.getsockname()[1]}
        ranks = []
        for rank, own in enumerate(gpus):
            group = meeting | {"WORLD_SIZE": len(gpus), "GLOO_SOCKET_IFNAME": "lo"}
            group |= {"RANK": rank, "NODE_RANK": rank, "LOCAL_RANK": 0}
            env = alone | {"GPUS": json.dumps(own)} | (group if len(gpus) > 1 else {})
            script = Path(__file__).with_name(name)
            ranks.append(python.start(script, framework, tmp_path, env=env))
        messages = [process.communicate(timeout=300)[1] for process in ranks]
        assert not any(process.returncode for process in ranks), "\n".join(messages)
        return json.loads((tmp_path / "rank0.json").read_text()), messages[0]

    return run


def having(log, key):
    return [
        {name.removeprefix("ergtop/"): value for name, value in entry.items()}
        for entry in log
        if key in entry
    ]


@pytest.mark.parametrize(
    ("framework", "gpus"),
    [
        ("transformers", [[0], [0, 1]]),
        ("lightning.pytorch", [[0], [0, 1]]),
        ("pytorch_lightning", [[0, 1]]),
    ],
)
def test_steps_and_epochs_are_logged_with_each_gpu_counted_once(train, framework, gpus):
    log, _ = train(framework, *gpus)
    steps, epochs = having(log, "ergtop/step_energy_j"), having(log, "ergtop/epoch_energy_j")
    with_loss = [entry["step"] for entry in having(log, "loss")]
    assert [entry["step"] for entry in steps] == with_loss and len(steps) == 4
    assert [entry["step"] for entry in epochs] == with_loss[1::2]

    for span, entries in (("step", steps), ("epoch", epochs)):
        for entry in entries:
            doubt = entry[f"{span}_uncertainty_j"] / entry[f"{span}_energy_j"]
            assert abs(entry[f"{span}_power_w"] - 300) <= entry[f"{span}_power_w"] * doubt + 15
            assert 7 * GIB <= entry[f"{span}_gpu_memory_bytes"] < 8 * GIB
            assert entry[f"{span}_host_memory_bytes"] > 0
            assert entry["total_gpu_energy_j"] == entry["total_energy_j"]
    for entry in steps:
        assert entry["step_energy_j"] + entry["step_uncertainty_j"] >= 300 * STEP_S

    # Each epoch has an evaluation, which belongs to none of its steps.
    def seconds(span, entries):
        return sum(entry[f"{span}_energy_j"] / entry[f"{span}_power_w"] for entry in entries)

    assert seconds("epoch", epochs) - 2 * seconds("step", steps) >= EVALUATION_S
    spent_j = sum(entry["epoch_energy_j"] - entry["epoch_uncertainty_j"] for entry in epochs)
    assert epochs[-1]["total_energy_j"] >= 0.95 * spent_j


def test_with_a_lost_gpu_no_energy_is_logged_and_training_goes_on(train, machine):
    machine.lose(machine.gpus[1])
    log, messages = train("lightning.pytorch", [0, 1])
    assert messages.count("ergtop logs no energy. A device cannot be read") == 1
    assert len(having(log, "ergtop/step_gpu_memory_bytes")) == 4
    assert not any("energy" in key or "power" in key for entry in log for key in entry)


def test_the_ranks_of_a_trainer_agree_on_a_power_limit(train, machine, tmp_path):
    found, _ = train("transformers", [0], [1], name="train_tuned.py")
    assert found == json.loads((tmp_path / "rank1.json").read_text())
    assert found[:2] == [
        {"optimal_power_limit": 450_000},
        {"power_limit": 700, "energy": 1400, "time": 1.01},
    ]
    assert [machine.limits_set(gpu)[-3:] for gpu in machine.gpus] == [[200, 450, 700]] * 2 + [[]]
