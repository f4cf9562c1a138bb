"""Tables for terminals, Markdown, LaTeX and spreadsheets. Whatever users have named stays text in each."""

import json
import math
import re
from collections.abc import Collection
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from lapwise.core.tables import as_text
from lapwise.reports.metrics import METRICS

LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"},
        **{
            "<": r"\textless{}",
            ">": r"\textgreater{}",
            "|": r"\textbar{}",
            "[": "{[}",
            "]": "{]}",
            "*": "{*}",
            "\n": " ",
        },
    }
)


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    labels: int  # How many columns at the left hold names rather than figures.


def summary_table(
    summary: pd.DataFrame, metrics: Collection[str] = METRICS, intervals: Collection[str] = METRICS
) -> Table:
    labels = ["circuit", *(["condition"] if set(summary["condition"]) != {"standard"} else []), "brain"]
    header = [
        *map(str.title, labels),
        "Finished",
        *(f"{METRICS[name].title} ({METRICS[name].unit})" for name in metrics),
    ]
    rows = [
        [
            *(row[label] for label in labels),
            f"{row['finished']}/{row['runs']}"
            + (f" ({row['finish_rate_low']:.0%}-{row['finish_rate_high']:.0%})" if intervals == METRICS else ""),
            *(
                figure(row[name], row[f"{name}_margin"] if name in intervals else math.nan, METRICS[name].digits)
                for name in metrics
            ),
            row["failures"],
        ]
        for row in summary.to_dict("records")
    ]
    if summary["failures"].any():
        return Table([*header, "Failures"], rows, len(labels))
    return Table(header, [row[:-1] for row in rows], len(labels))


def differences_table(differences: pd.DataFrame) -> Table:
    def cell(row: dict[Any, Any]) -> str:
        if row["metric"] == "finished":
            text = f"{row['difference']:+.0%}"
        else:
            text = figure(row["difference"], row["margin"], METRICS[row["metric"]].digits, sign="+")
        return text if row["clear"] else f"{text} (noise)"

    metrics = list(dict.fromkeys(differences["metric"]))
    rows: dict[tuple[str, str, str], dict[str, str]] = {}
    for row in differences.to_dict("records"):
        key = row["circuit"], row["condition"], f"{row['brain']} less {row['other']}"
        rows.setdefault(key, dict.fromkeys(metrics, "-"))[row["metric"]] = cell(row)
    titles = [f"{METRICS[name].title} ({METRICS[name].unit})" if name in METRICS else "Finish rate" for name in metrics]
    return Table(
        ["Circuit", "Condition", "Brains", *titles], [[*key, *cells.values()] for key, cells in rows.items()], 3
    )


def figure(value: float, margin: float, digits: int, sign: str = "") -> str:
    if math.isnan(value):
        return "-"
    return f"{value:{sign}z.{digits}f}" + ("" if math.isnan(margin) else f" ± {margin:.{digits}f}")


def print_table(table: Table) -> None:
    """At its full width, since a cropped figure misleads."""
    shown = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(table.header):
        shown.add_column(
            Text(re.sub(r" (?![^(]*\))", "\n", title)),
            justify="left" if index < table.labels else "right",
            no_wrap=True,
        )
    for row in table.rows:
        shown.add_row(*map(Text, row))
    Console(width=1000).print(shown)


def markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return (
            "| "
            + " | ".join(re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(cell.split())) for cell in cells)
            + " |\n"
        )

    rule = "|" + "---|" * table.labels + "---:|" * (len(table.header) - table.labels) + "\n"
    return line(table.header) + rule + "".join(map(line, table.rows))


def latex(table: Table) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cell.translate(LATEX_ESCAPES) for cell in cells) + " \\\\\n"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    body = "".join(map(line, table.rows))
    return f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{line(table.header)}\\hline\n{body}\\hline\n\\end{{tabular}}\n"


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Its rows, ready for JSON."""
    return list(json.loads(frame.to_json(orient="records")))


def spreadsheet(frame: pd.DataFrame) -> str:
    text = {name: frame[name].map(as_text) for name in frame.columns if not pd.api.types.is_numeric_dtype(frame[name])}
    return str(frame.assign(**text).round(5).to_csv(index=False))
