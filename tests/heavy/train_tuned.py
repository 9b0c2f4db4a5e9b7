"""train_tuned.py train.py's arguments: a Trainer with the power-limit optimizer, on GPUS."""

import json

import torch
import train
from ergtop.zeus.monitor import Measurement, ZeusMonitor
from ergtop.zeus.optimizer.power_limit import HFGlobalPowerLimitOptimizer
from transformers import Trainer, TrainingArguments

# Joules and seconds. Two GPUs whose time were priced as that of one would get 200 W.
CURVE = {700: (700, 1), 450: (450, 1.1), 200: (280, 1.4)}


class Scripted(ZeusMonitor):
    def end_window(self, key, **keywords):
        super().end_window(key, **keywords)
        joules, seconds = CURVE[int(key.split("_")[-1])]
        return Measurement(seconds * (1 + train.RANK / 100), {self.gpu_indices[0]: joules})


# Before there is a process group, which the arguments start.
callback = HFGlobalPowerLimitOptimizer(Scripted(train.GPUS, []), None, 0, 1, 2, pl_step=250)
arguments = TrainingArguments(
    train.FOLDER,
    use_cpu=True,
    num_train_epochs=2,
    per_device_train_batch_size=1,
    save_strategy="no",
    report_to=[],
    disable_tqdm=True,
    ddp_backend="gloo",
)
Trainer(train.Model(), arguments, None, train.ROWS, callbacks=[callback]).train()
found = [each.dict() for each in (callback.optimizer.state, *callback.optimizer.measurements)]
(train.FOLDER / f"rank{train.RANK}.json").write_text(json.dumps(found))
torch.distributed.barrier()
torch.distributed.destroy_process_group()
