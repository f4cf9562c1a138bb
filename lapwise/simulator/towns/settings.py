"""How busy a town is, and what its lights do."""

from typing import Literal

from pydantic import Field

from lapwise.core.settings import Settings


class TrafficSettings(Settings):
    vehicles: int | None = Field(None, ge=0, le=2000)  # The host's 50 if not given, or as many as a small town holds.
    lights: Literal["cycle", "green"] = "cycle"
