"""A training's record: a CSV file, TensorBoard events and a plot, kept up after every epoch."""

from pathlib import Path

from lapwise.core.files import write_atomically
from lapwise.core.progress import console


def log_epoch(folder: Path, epochs: list[dict[str, float]], planned: int) -> None:
    # These would delay the first batch, and TensorBoard loads TensorFlow, which must be set up first.
    import pandas as pd
    from tensorboard.summary import Writer

    from lapwise.reports.plots import plot_losses

    table, latest = pd.DataFrame(epochs), epochs[-1]
    write_atomically(folder / "log.csv", table.to_csv(index=False))
    plot_losses(table, folder / "loss.png")
    events = Writer(str(folder / "tensorboard"))
    for name, value in latest.items():
        events.add_scalar(name, value, int(latest["epoch"]))
    events.close()
    figures = "  ".join(f"{name.replace('_', ' ')} {value:.4g}" for name, value in latest.items() if name != "epoch")
    console.print(f"epoch {latest['epoch']}/{planned}  {figures}")
