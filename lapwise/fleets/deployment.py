"""The same server and client on Flower's SuperLink and SuperNodes. Each node reads only the data that it names."""

import json
import time
from pathlib import Path

from flwr.app import Context
from flwr.serverapp import Grid, ServerApp

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.core.files import write_atomically
from lapwise.core.folders import claim_folder
from lapwise.datasets.loading import usable_episodes
from lapwise.fleets.client import client_app
from lapwise.fleets.server import Rounds
from lapwise.fleets.settings import Federation, FleetStudy
from lapwise.fleets.strategies import make_strategy
from lapwise.training.recipe import Recipe
from lapwise.training.sources import recorded

APP = """[project]
name = "lapwise-fleet"
version = "1.0.0"

[tool.flwr.app]
publisher = "lapwise"

[tool.flwr.app.components]
serverapp = "fleet_app:server"
clientapp = "fleet_app:client"

[tool.flwr.app.config]
"""
ENTRY = "from lapwise.fleets import deployment\n\nserver = deployment.server\nclient = deployment.client\n"


def _own_episodes(context: Context, recipe: Recipe) -> list[Episode]:
    if "data" not in context.node_config:
        raise LapwiseError("""This node names no data. Start it with --node-config 'data="PATH"'.""")
    own = recipe.without_files()  # The server has no say in which files a node opens.
    return usable_episodes(recorded(own, [str(context.node_config["data"])]))


client, server = client_app(_own_episodes), ServerApp()


@server.main()
def _serve(grid: Grid, context: Context) -> None:
    config = context.run_config
    recipe, settings = (
        Recipe.model_validate_json(str(config["recipe"])),
        Federation.model_validate_json(str(config["federation"])),
    )
    deadline = time.monotonic() + settings.timeout_s
    while len(list(grid.get_node_ids())) < int(config["nodes"]):
        if time.monotonic() > deadline:
            raise LapwiseError(f"Fewer than {config['nodes']} nodes joined in {settings.timeout_s:g} s.")
        time.sleep(0.5)
    print(Rounds(grid, recipe, settings, Path(str(config["out"]))).run())


def write_app(study: FleetStudy, folder: Path, nodes: int) -> None:
    """A folder for `flwr run`. Its server waits for that many nodes, and trains into `training` there."""
    recipe = study.loaded_recipe().model_copy(update={"seed": study.seeds[0]})
    make_strategy(study.federation, recipe.training.learning_rate)
    if study.only or study.leave_out:
        raise LapwiseError("Filters are for simulated clients. Real nodes train on all the data that they name.")
    config = {
        "recipe": recipe.without_files().model_dump_json(),
        "federation": study.federation.model_dump_json(),
        "nodes": nodes,
        "out": str(folder.resolve() / "training"),
    }
    claim_folder(folder, "study", {"flower_app": study}, ("pyproject.toml", "fleet_app.py", "training"))
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in config.items())
    write_atomically(folder / "pyproject.toml", APP + "".join(lines))
    write_atomically(folder / "fleet_app.py", ENTRY)
