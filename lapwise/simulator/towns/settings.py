"""How busy a town is, and what its lights do."""

from typing import Literal

from pydantic import Field

from lapwise.core.settings import Settings


class TrafficSettings(Settings):
    vehicles: int = Field(50, ge=0, le=2000)
    lights: Literal["cycle", "green"] = "cycle"
