"""Splits episodes into training and validation by stretches of driving, before anything is mirrored or copied."""

import itertools

import numpy as np

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.progress import console

LONGEST_STRETCH = 500
MARGIN = 20  # Frames dropped from validation beside a training frame: a second at the camera's rate.


def split_episodes(
    episodes: list[Episode], share: float, sequence_length: int, rng: np.random.Generator
) -> tuple[list[Episode], list[Episode]]:
    """Training and validation episodes. Where a dataset supplies its own split, that one stands."""
    training = [episode for episode in episodes if episode.split == "train"]
    validation = [episode for episode in episodes if episode.split == "validation"]
    free = [episode for episode in episodes if episode.split is None]
    if not (training and validation):
        free, training, validation = episodes, [], []
    if not all(episode.in_order for episode in free):
        console.print(
            "These frames are shuffled and supply no split, so their neighbours cannot be kept out of validation."
        )
    total = sum(map(len, free))
    margin = min(MARGIN, max(2, int(total * share / 4)))
    stretch = max(min(LONGEST_STRETCH, int(total * share / 2)), sequence_length + 2 * margin)
    pieces = [(episode, *bounds) for episode in free for bounds in even_pieces(len(episode), stretch)]
    held_out, frames = np.zeros(len(pieces), bool), 0
    for index in rng.permutation(len(pieces)):
        _, start, stop = pieces[index]
        if (
            frames < share * total
            and stop - start >= sequence_length
            and (frames + stop - start) < total * (1 + share) / 2
        ):
            held_out[index], frames = True, frames + stop - start
    for episode, start, stop, is_held_out in _joined(pieces, held_out):
        if is_held_out:
            validation.append(episode.cut(start + margin * (start > 0), stop - margin * (stop < len(episode))))
        else:
            training.append(episode.cut(start, stop))
    training, validation = ([e for e in side if len(e) >= sequence_length] for side in (training, validation))
    if not training or not validation:
        raise LapwiseError(
            f"{sum(map(len, episodes))} frames in {len(episodes)} episodes are too few to give both training and "
            f"validation {sequence_length} in a row. Record more, or lower sequences.length."
        )
    return training, validation


def even_pieces(length: int, stretch: int) -> list[tuple[int, int]]:
    edges = np.linspace(0, length, max(1, length // stretch) + 1).astype(int).tolist()
    return list(itertools.pairwise(edges))


def _joined(pieces: list[tuple[Episode, int, int]], held_out: np.ndarray) -> list[tuple[Episode, int, int, bool]]:
    """Neighbouring pieces on the same side, as one."""
    runs: list[tuple[Episode, int, int, bool]] = []
    for (episode, start, stop), side in zip(pieces, held_out.tolist(), strict=True):
        continues = start > 0 and runs[-1][3] == side
        runs.append((episode, runs.pop()[1] if continues else start, stop, side))
    return runs
