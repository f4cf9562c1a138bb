"""One page about a dataset: its labels, what a recipe makes of it, and where a brain disagrees with it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lapwise.brains.brain_file import load_brain
from lapwise.core.episode import Dataset, Episode
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.core.images import as_picture, encode_image
from lapwise.core.settings import merged
from lapwise.datasets.augmentation import Augmentation
from lapwise.datasets.balancing import Balancer
from lapwise.datasets.loading import load_dataset
from lapwise.datasets.samples import Samples, Window
from lapwise.reports import data_plots
from lapwise.reports.pages import embedded, embedded_figure, write_page
from lapwise.reports.tables import Table
from lapwise.training.evaluation import errors, predict
from lapwise.training.recipe import Recipe, load_recipe

USUAL_RECIPES = {"twist": "pilotnet", "udacity": "udacity", "donkey": "donkey", "carla": "navigator", "path": "planner"}
SHEET_FRAMES, WORST_FRAMES = 12, 24


def data_report(
    path: str | Path,
    out: str | Path,
    recipe: str | None = None,
    overrides: Sequence[str] = (),
    brain: str | Path | None = None,
    exclude: Path | None = None,
) -> Path:
    """Writes `report.html`, and with a brain `worst.txt`, which can start an exclusion list."""
    folder, driver = Path(out), load_brain(brain) if brain else None
    view = driver.description.view.build() if driver else None
    dataset = load_dataset([path], view, exclude=exclude)
    chosen = load_recipe(recipe, overrides) if recipe else _usual_recipe(dataset, overrides)
    predicted = predict(driver, dataset) if driver else {}
    pairs = dict(_single_numbers(name, *pair) for name, pair in predicted.items())
    claim_folder(folder, "study", {"data_report": str(Path(path).resolve())}, ("report.html", "worst.txt"))
    values: dict[str, Any] = {"plain": [], "augmented": [], "timeline": None, "worst": []}
    labels = dict(zip(dataset.controls.columns, dataset.labels.T, strict=True))
    balanced: dict[str, np.ndarray] = {}
    least_speed = chosen.data.least_speed
    trained_on = (
        dataset if least_speed is None else load_dataset([path], view, exclude=exclude, least_speed=least_speed)
    )
    if trained_on.episodes:
        balanced, values["plain"], values["augmented"] = _through_recipe(trained_on.episodes, chosen)
    if dataset.episodes:
        values["timeline"] = embedded_figure(data_plots.timeline(dataset.episodes))
    if driver:
        values["worst"] = _worst_frames(dataset.episodes, pairs, Path(path))
        write_atomically(folder / "worst.txt", "".join(f"{name}\n" for _, name, _ in values["worst"]))
        values |= {
            "brain": driver.name,
            "errors": errors(predicted),
            "agreement": embedded_figure(data_plots.agreement(pairs)),
        }
    write_page(
        folder / "report.html",
        "data.html",
        title=f"Dataset {Path(path).resolve().name}",
        info=dataset.info(),
        recipe=chosen.name,
        histograms=embedded_figure(data_plots.histograms(labels, balanced)),
        episodes=_episode_table(dataset.episodes, Path(path)),
        skipped=Table(
            ["Row", "Reason"], [[_relative(row.where, Path(path)), row.reason] for row in dataset.skipped], 2
        ),
        **values,
    )
    return folder / "report.html"


def _single_numbers(name: str, labels: np.ndarray, guesses: np.ndarray) -> tuple[str, tuple[np.ndarray, np.ndarray]]:
    """A path stands for how far it lies to the left, on average over the points that are known."""
    if labels.ndim == 1:
        return name, (labels, guesses)
    known = np.isfinite(labels[..., 1])
    left, guessed = (np.where(known, one[..., 1], 0).sum(axis=1) / known.sum(axis=1) for one in (labels, guesses))
    return f"{name} to the left", (left, guessed)


def _usual_recipe(dataset: Dataset, overrides: Sequence[str]) -> Recipe:
    """The packaged one for these controls. If its crop is for another camera, it sees the whole frame instead."""
    recipe = load_recipe("holistic-zod" if dataset.format == "zod" else USUAL_RECIPES[dataset.controls.name], overrides)
    for episode in dataset.episodes[:1]:
        height, width, _ = episode.frames.frame(episode.table["frame"][0]).shape
        if not recipe.view.build().takes(width, height):
            return Recipe(**merged(recipe.model_dump(), {"view": {"frame_size": (width, height), "rows": None}}))
    return recipe


def _through_recipe(episodes: list[Episode], recipe: Recipe) -> tuple[dict[str, np.ndarray], list[Any], list[Any]]:
    """One pass's labels, and a few of its images, plain and augmented, from the sharpest left to the sharpest right."""
    length = min(recipe.sequences.length, max(map(len, episodes)))
    samples, rng = (
        Samples(episodes, Window(length, recipe.data.mirror, recipe.data.side_camera_offset)),
        np.random.default_rng(0),
    )
    drawn, controls, view = Balancer(samples, recipe.balancing, rng).draw(rng), samples.controls, recipe.view.build()
    steering = samples.column(controls.steering)[:, 0]
    ordered = drawn[np.argsort(steering[drawn] * controls.rightward)]
    shown = ordered[np.linspace(0, len(ordered) - 1, min(SHEET_FRAMES, len(ordered))).astype(int)]
    plain = samples.images(shown, view._replace(colour="rgb"))[:, :1]
    augmented = plain.copy()
    Augmentation(recipe.augmentation).apply(augmented, rng)
    captions = [f"{controls.steering} = {value:.2f}" for value in steering[shown]]
    plain_sheet, augmented_sheet = (
        [(_picture(view.recolour(image)), caption) for image, caption in zip(images[:, 0], captions, strict=True)]
        for images in (plain, augmented)
    )
    return {name: samples.column(name)[drawn].ravel() for name in controls.columns}, plain_sheet, augmented_sheet


def _worst_frames(
    episodes: list[Episode], pairs: dict[str, tuple[np.ndarray, np.ndarray]], root: Path
) -> list[tuple[str, str, str]]:
    badness = sum(np.abs(predicted - labels) / (labels.std() or 1) for labels, predicted in pairs.values())
    firsts, worst = np.cumsum([0, *map(len, episodes)]), []
    for row in np.argsort(badness)[::-1][:WORST_FRAMES]:
        number = int(np.searchsorted(firsts, row, side="right")) - 1
        frames, index = episodes[number].frames, episodes[number].table["frame"][row - firsts[number]]
        caption = "; ".join(
            f"{name} {labels[row]:.2f}, predicted {guess[row]:.2f}" for name, (labels, guess) in pairs.items()
        )
        worst.append(
            (
                embedded(encode_image(as_picture(frames.frame(index)), ".jpg"), "jpeg"),
                _relative(frames.name(index), root),
                caption,
            )
        )
    return worst


def _episode_table(episodes: list[Episode], root: Path) -> Table:
    rows = []
    for episode in episodes:
        seconds = np.ptp(episode.table["time"])
        first = _relative(episode.frames.name(episode.table["frame"][0]), root)
        order = "in order" if episode.in_order else "shuffled"
        rows.append(
            [first, order, episode.split or "-", str(len(episode)), "-" if np.isnan(seconds) else f"{seconds:.1f}"]
        )
    return Table(["First image", "Order", "Split", "Frames", "Seconds"], rows, 3)


def _relative(name: str, root: Path) -> str:
    """From the dataset's own folder down, which is enough to name an image and says nothing of this machine."""
    return os.path.relpath(name, (root if root.is_dir() else root.parent) / os.pardir)


def _picture(image: np.ndarray) -> str:
    return embedded(encode_image(as_picture(image)))
