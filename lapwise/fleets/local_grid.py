"""Flower's grid of nodes, played by this process, so that a simulation needs no Ray."""

import random
from collections.abc import Iterable
from typing import Any

from flwr.app import Context, Error, Message, MessageType, RecordDict
from flwr.serverapp import Grid
from flwr.supercore.task_identity import TaskIdentity

from lapwise.core.episode import Episode
from lapwise.core.errors import LapwiseError
from lapwise.fleets.client import client_app


class LocalGrid(Grid):
    def __init__(self, clients: list[list[Episode]], drop_out: float = 0.0) -> None:
        """`drop_out` is the chance that a client which is asked to train never answers."""
        # Messages cannot be made without these. They are Flower's internals, which is why its minor version is pinned.
        TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 1
        self._nodes, self._drop_out = range(len(clients)), drop_out
        self._app = client_app(lambda context, _: clients[context.node_id])

    def get_node_ids(self) -> Iterable[int]:
        return self._nodes

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float | None = None) -> Iterable[Message]:
        heard = [
            one
            for one in messages
            if one.metadata.message_type != MessageType.TRAIN or random.random() >= self._drop_out
        ]
        return [self._reply(message) for message in heard]

    def _reply(self, message: Message) -> Message:
        try:
            return self._app(message, Context(1, message.metadata.dst_node_id, {}, RecordDict(), {}))
        except (LapwiseError, ArithmeticError) as error:
            return Message(Error(0, str(error)), reply_to=message)

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("Strategies only list the nodes, and send and receive.")

    set_run = create_message = push_messages = pull_messages = _unused
    run = property(_unused)
