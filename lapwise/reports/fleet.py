"""The report on a fleet study."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lapwise.core.files import write_atomically
from lapwise.reports import fleet_plots, tables
from lapwise.reports.frame_sheets import write_sheets
from lapwise.reports.pages import embedded_figure, write_page
from lapwise.reports.statistics import margin_of_mean

SAMPLES_A_CLIENT, MOST_CLIENTS_SHOWN = 4, 100


class Outcomes(NamedTuple):
    """The first two have a row for each test unit and brain: its metadata, `loss`, `way`, `seed` and `region`."""

    losses: pd.DataFrame
    regional: pd.DataFrame | None
    logs: pd.DataFrame
    mean_label_loss: float


class FleetReport(NamedTuple):
    summary: dict[str, Any]  # As in `summary.json`.
    tables: list[tables.Table]
    page: Path

    def show(self) -> None:
        for table in self.tables:
            tables.print_table(table)
        print(f"Report: {self.page}")


def write_fleet_report(
    folder: Path,
    outcomes: Outcomes,
    frames: pd.DataFrame,
    dropped: pd.DataFrame,
    fields: list[str],
    clients: dict[str, pd.DataFrame],
    pictures: Iterable[np.ndarray],
) -> FleetReport:
    """`clients` has each partition's training frames, with their `client`. There is a picture for each of `frames`."""
    summary = _summary(outcomes, frames, next(iter(clients.values())), dropped, fields)
    shown = [_loss_table(summary), *([_regional_table(summary["regional"])] if summary["regional"] else [])]
    write_atomically(folder / "summary.json", json.dumps(summary, indent=1))
    write_atomically(folder / "summary.md", "\n".join(map(tables.markdown, shown)))
    write_atomically(folder / "dropped.csv", tables.spreadsheet(dropped))
    has_places = "latitude" in frames
    columns = ["id", *fields, *(["latitude", "longitude"] if has_places else [])]
    write_page(
        folder / "report.html",
        "fleet.html",
        title="Fleet learning",
        summary=summary,
        results=shown,
        groups=[_group_table(name, groups) for name, groups in summary["test_loss_by_group"].items()],
        curves=embedded_figure(fleet_plots.curves(outcomes.logs)),
        distributions=embedded_figure(fleet_plots.distributions(frames, dropped, fields)) if fields else None,
        causes=tables.Table(
            ["Cause", "Frames"], [[cause, str(count)] for cause, count in summary["dropped"].items()], 1
        ),
        partitions={way: _about_clients(own, fields) for way, own in clients.items()},
        has_places=has_places,
        sheets=write_sheets(folder, pictures),
        frames=frames[columns].round(4).to_dict("list"),
    )
    return FleetReport(summary, shown, folder / "report.html")


def _summary(
    outcomes: Outcomes, frames: pd.DataFrame, training: pd.DataFrame, dropped: pd.DataFrame, fields: list[str]
) -> dict[str, Any]:
    losses, runs = outcomes.losses, outcomes.logs.groupby(["way", "seed"], sort=False)
    by_seed = losses.groupby(["way", "seed"], sort=False)["loss"].mean()
    seeds = losses["seed"].nunique()
    evidence = by_seed.groupby("way", sort=False) if seeds > 1 else losses.groupby("way", sort=False)["loss"]
    return {
        "test_loss": evidence.mean().to_dict(),
        "test_loss_margin": margin_of_mean(evidence).fillna(0).to_dict(),
        "margin_is_over": "seeds" if seeds > 1 else "test frames",
        "test_loss_by_seed": {way: by_seed[way].to_dict() for way in losses["way"].unique()},
        "mean_path_loss": outcomes.mean_label_loss,
        "rounds": runs.size().groupby("way").mean().to_dict(),
        "samples": runs["samples"].sum().groupby("way").mean().to_dict(),
        "test_loss_by_group": {
            name: {
                value: own.groupby("way", sort=False)["loss"].mean().to_dict() for value, own in losses.groupby(name)
            }
            for name in fields
        },
        "regional": _regional(losses, outcomes.regional) if outcomes.regional is not None else {},
        "frames": {
            "training": int(training["frames"].sum()),
            "test": int(frames["frames"][frames["is_test"]].sum()),
        },
        "dropped": dropped["reason"].value_counts().to_dict(),
        "dropped_share": {name: fleet_plots.dropped_shares(frames, dropped, name).to_dict() for name in fields},
    }


def _regional(losses: pd.DataFrame, regional: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Each regional brain against the global one that it came from, on the same frames."""
    keys = ["id", "way", "seed"]
    paired = regional.merge(losses[[*keys, "loss"]], on=keys, suffixes=("", "_global"))
    found = {}
    for name, own in [*paired.groupby("region"), *([("all regions", paired)] if len(paired) else [])]:
        differences = (
            (own["loss"] - own["loss_global"]).groupby(own["seed" if own["seed"].nunique() > 1 else "id"]).mean()
        )
        found[name] = {
            "frames": int(own["id"].nunique()),
            "global": float(own["loss_global"].mean()),
            "regional": float(own["loss"].mean()),
            "difference_margin": float(
                np.nan_to_num(margin_of_mean(differences.groupby(np.zeros(len(differences)))).iloc[0])
            ),
        }
    return found


def _loss_table(summary: dict[str, Any]) -> tables.Table:
    central = summary["test_loss"]["centralised"]
    rows = [
        [
            way,
            tables.figure(loss, summary["test_loss_margin"][way], 3),
            f"{loss / central - 1:+.0%}",
            f"{summary['rounds'][way]:.0f}",
            f"{summary['samples'][way]:,.0f}",
        ]
        for way, loss in summary["test_loss"].items()
    ]
    rows.append(
        [
            "always the mean",
            f"{summary['mean_path_loss']:.3f}",
            f"{summary['mean_path_loss'] / central - 1:+.0%}",
            "",
            "",
        ]
    )
    return tables.Table(["Partition", "Test loss", "Against centralised", "Rounds", "Samples"], rows, 1)


def _regional_table(regional: dict[str, dict[str, float]]) -> tables.Table:
    rows = [
        [
            name,
            str(found["frames"]),
            f"{found['global']:.3f}",
            f"{found['regional']:.3f}",
            tables.figure(found["regional"] - found["global"], found["difference_margin"], 3, sign="+"),
        ]
        for name, found in regional.items()
    ]
    return tables.Table(["Region", "Test frames", "Global brain", "Regional brain", "Difference"], rows, 1)


def _group_table(field: str, groups: dict[str, dict[str, float]]) -> tables.Table:
    rows = [[value, *(f"{loss:.3f}" for loss in by_way.values())] for value, by_way in groups.items()]
    return tables.Table([field, *next(iter(groups.values()))], rows, 1)


def _about_clients(training: pd.DataFrame, fields: list[str]) -> dict[str, Any]:
    def mix(own: pd.DataFrame, name: str) -> str:
        return ", ".join(
            f"{value} {share:.0%}" for value, share in own[name].value_counts(normalize=True).head(3).items()
        )

    cards = [
        {
            "number": number,
            "size": own["frames"].sum(),
            "mix": [mix(own, name) for name in fields[:3]],
            "samples": own.sample(min(SAMPLES_A_CLIENT, len(own)), random_state=0)["id"].to_dict(),
        }
        for number, own in list(training.groupby("client"))[:MOST_CLIENTS_SHOWN]
    ]
    return {"plot": embedded_figure(fleet_plots.clients(training, fields)), "cards": cards}
