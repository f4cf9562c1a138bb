"""Flower's client app: the ordinary pipeline and learner, on one vehicle's data. Only weights and figures leave it."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from flwr.app import ArrayRecord, ConfigRecord, Context, Message, MetricRecord, RecordDict
from flwr.clientapp import ClientApp

from lapwise.core.episode import Episode
from lapwise.training.pipeline import Pipeline
from lapwise.training.recipe import Recipe

if TYPE_CHECKING:
    from lapwise.training.learner import Learner

DataSource = Callable[[Context, Recipe], list[Episode]]


def client_app(own_episodes: DataSource) -> ClientApp:
    app = ClientApp()
    pipelines: dict[tuple[int, str], Pipeline] = {}

    def prepare(message: Message, context: Context) -> tuple[Pipeline, dict[str, Any]]:
        config: dict[str, Any] = dict(message.content["config"])
        key = context.node_id, config["recipe"]
        if key not in pipelines:
            recipe = Recipe.model_validate_json(config["recipe"])
            pipelines[key] = Pipeline(recipe, own_episodes(context, recipe))
        return pipelines[key], config

    def loaded_learner(message: Message, pipeline: Pipeline, config: dict[str, Any]) -> "Learner":
        learner = shared_learner(config["recipe"], tuple(pipeline.outputs), config.get("proximal-mu", 0.0))
        learner.network.set_weights(message.content.array_records["arrays"].to_numpy_ndarrays())
        return learner

    @app.query()
    def describe(message: Message, context: Context) -> Message:
        pipeline, _ = prepare(message, context)
        outputs = json.dumps([output.model_dump() for output in pipeline.outputs])
        about = ConfigRecord({"controls": pipeline.controls.name, "outputs": outputs})
        return Message(RecordDict({"about": about}), reply_to=message)

    @app.train()
    def train(message: Message, context: Context) -> Message:
        pipeline, config = prepare(message, context)
        learner, count = loaded_learner(message, pipeline, config), config["local-epochs"] * pipeline.batches_per_pass
        learner.start_afresh(config["learning-rate"], config["server-round"])
        batches = map(pipeline.batch, range(config["server-round"] * count, (config["server-round"] + 1) * count))
        losses, sizes = zip(*((learner.learn(batch), len(batch.images)) for batch in batches), strict=True)
        if not np.isfinite(losses).all():
            raise ArithmeticError("the loss is no longer finite. Lower the recipe's training.learning_rate")
        figures = {"train_loss": float(np.mean(losses)), "num-examples": len(pipeline.training), "samples": sum(sizes)}
        content = RecordDict({"arrays": ArrayRecord(learner.network.get_weights()), "metrics": MetricRecord(figures)})
        return Message(content, reply_to=message)

    @app.evaluate()
    def evaluate(message: Message, context: Context) -> Message:
        pipeline, config = prepare(message, context)
        loss = loaded_learner(message, pipeline, config).validation_loss(pipeline.validation_batches())
        figures = MetricRecord({"validation_loss": loss, "num-examples": len(pipeline.validation)})
        return Message(RecordDict({"metrics": figures}), reply_to=message)

    return app


@lru_cache(maxsize=2)
def shared_learner(recipe_json: str, outputs: tuple[Any, ...], proximal_mu: float = 0.0) -> "Learner":
    """Building one takes seconds, so simulated clients take turns with it. Nothing passes from one to the next."""
    from lapwise.training.learner import Learner  # A query needs no Keras.

    return Learner(Recipe.model_validate_json(recipe_json), outputs, None, proximal_mu)
