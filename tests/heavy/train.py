"""train.py FRAMEWORK FOLDER: trains a tiny random model on the CPU, and saves what was logged.

Each rank measures the stand-in GPUs that GPUS names. There are 2 epochs of 4 steps, each of two
batches, and every second step is logged. Evaluation is slow, so that a step's figure would show it.
"""

import csv
import importlib
import json
import os
import sys
import time
from pathlib import Path

import torch

FRAMEWORK, FOLDER = sys.argv[1], Path(sys.argv[2])
RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
GPUS = json.loads(os.environ["GPUS"])
BATCH_S, EVALUATION_S = 0.02, 0.5
ROWS = [{"x": torch.randn(4), "labels": torch.randn(1)} for _ in range(8 * RANKS)]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def forward(self, x, labels):
        time.sleep(BATCH_S if self.training else EVALUATION_S)
        return {"loss": torch.nn.functional.mse_loss(self.layer(x), labels)}


def with_hugging_face():
    from ergtop.huggingface import EnergyCallback
    from transformers import Trainer, TrainerCallback, TrainingArguments

    logged = []

    class Logger(TrainerCallback):
        """It comes before ours, as those of `report_to` do."""

        def on_log(self, args, state, control, logs, **_):
            logged.append({**logs, "step": state.global_step})

    arguments = TrainingArguments(
        FOLDER,
        use_cpu=True,
        num_train_epochs=2,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=2,
        logging_steps=2,
        eval_strategy="steps",
        eval_steps=3,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        ddp_backend="gloo" if RANKS > 1 else None,
    )
    callbacks = [Logger(), EnergyCallback(GPUS)]
    trainer = Trainer(Model(), arguments, None, ROWS, ROWS[:1], callbacks=callbacks)
    trainer.train()
    assert trainer.state.log_history == logged
    return logged


def with_lightning():
    pl = importlib.import_module(FRAMEWORK)
    ours = importlib.import_module(f"ergtop.{FRAMEWORK.split('.')[0]}")

    class Module(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            loss = self.model(**batch)["loss"]
            self.log("loss", loss)
            return loss

        def validation_step(self, batch):
            self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    pl.Trainer(
        accelerator="cpu",
        num_nodes=RANKS,
        strategy="ddp" if RANKS > 1 else "auto",
        max_epochs=2,
        accumulate_grad_batches=2,
        log_every_n_steps=2,
        val_check_interval=6,
        num_sanity_val_steps=0,
        enable_checkpointing=False,
        enable_progress_bar=False,
        logger=pl.loggers.CSVLogger(FOLDER, name="", version=0),
        callbacks=[ours.EnergyCallback(GPUS)],
    ).fit(Module(), *map(torch.utils.data.DataLoader, (ROWS, ROWS[:1])))
    if RANK > 0:
        return []
    with (FOLDER / "version_0/metrics.csv").open() as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


if __name__ == "__main__":
    entries = with_hugging_face() if FRAMEWORK == "transformers" else with_lightning()
    (FOLDER / f"rank{RANK}.json").write_text(json.dumps(entries))
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
