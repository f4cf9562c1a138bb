"""Self-contained HTML pages. Everything that goes into one is escaped, and it may load nothing from outside."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2

from lapwise.core.files import write_atomically

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def embedded(image: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


def embedded_figure(figure: Any) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return embedded(png.getvalue())


def write_page(path: Path, template: str, **values: Any) -> None:
    write_atomically(path, TEMPLATES.get_template(template).render(**values))
