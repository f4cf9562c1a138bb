"""Rewrites a dataset in our own layout."""

from pathlib import Path

from lapwise.core.episode import DONKEY, TWIST, UDACITY
from lapwise.core.errors import LapwiseError
from lapwise.datasets.loading import load_dataset, usable_episodes
from lapwise.datasets.writing import write_episodes

FIT_IN_A_TABLE = (TWIST, UDACITY, DONKEY)  # The others come with paths or with segmentation.


def convert(path: str | Path, out: str | Path, exclude: Path | None = None) -> int:
    """Write any dataset in our layout, and give its number of frames. A split that it supplies becomes two folders."""
    if Path(path).resolve() in (Path(out).resolve(), *Path(out).resolve().parents):
        raise LapwiseError(
            f"--out {out} lies within {path}, whose frames would then count twice. Choose a folder elsewhere."
        )
    episodes = usable_episodes(load_dataset([path], exclude=exclude))
    if episodes[0].controls not in FIT_IN_A_TABLE:
        raise LapwiseError(f"{path} holds more than data.csv and PNGs can. Train on it as it is.")
    splits = {episode.split for episode in episodes}
    for split in splits:
        part = [episode for episode in episodes if episode.split == split]
        job = {"converted": str(Path(path).resolve()), "frames": sum(map(len, part))}
        write_episodes(part, Path(out, split or "other") if len(splits) > 1 else Path(out), job)
    return sum(map(len, episodes))
