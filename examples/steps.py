"""Shows the GPUs, then measures the energy of each step of a loop, and of the whole."""

import ergtop


def train_one_step() -> None:
    sum(number * number for number in range(1_000_000))


def describe(window: ergtop.Window) -> str:
    if window.energy_j is None:
        return f"{window.name}: no figure ({window.missing['energy_j']})"
    figure = f"{window.energy_j:.1f} J +- {window.uncertainty_j:.1f} in {window.elapsed_s:.2f} s"
    lacking = f", without {', '.join(window.excludes)}" if window.partial else ""
    return f"{window.name} used {figure} on {', '.join(window.includes)}{lacking}"


for gpu in ergtop.snapshot().gpus:
    print(f"GPU {gpu.index}: {gpu.name}, {gpu.activity or gpu.state}")

with ergtop.Meter() as meter:
    for notice in meter.notices if not meter.gpus else ():
        print(notice.message)
    steps = []
    with meter.window("epoch") as epoch:
        for _ in range(3):
            with meter.window("step") as step:
                train_one_step()
            steps.append(step)
    # Reading a figure can wait for the counter's next step, so that comes after the loop.
    for window in [*steps, epoch]:
        print(describe(window))
