"""Where a brain looks, by VisualBackProp: its convolutions' activity, traced back to the image."""

import cv2
import numpy as np
import onnx
import onnxruntime

from lapwise.brains.brain_file import BrainFile


class Saliency:
    def __init__(self, brain: BrainFile) -> None:
        model = onnx.load_from_string(brain.content)
        self.view = brain.description.view.build()
        # Only the convolutions that see the image alone, before any memory joins in.
        remembering, self._layers = set(brain.description.states), []
        for node in model.graph.node:
            if remembering.intersection(node.input) or node.op_type == "Concat":
                remembering.update(node.output)
            elif node.op_type == "Conv":
                self._layers.append(node.output[0])
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in self._layers)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        self._states = {name: np.zeros((1, *shape), np.float32) for name, shape in brain.description.states.items()}
        self._states |= {name: np.zeros((1, 1), np.float32) for name in brain.description.inputs}

    def of(self, image: np.ndarray) -> np.ndarray:
        """For an image in the brain's view: a map of that size, from 0 to 1."""
        mask = np.ones((1, 1), np.float32)
        for activity in reversed(
            self._session.run(self._layers, {"image": image[None], **self._states})[: len(self._layers)]
        ):
            mean = np.maximum(activity[0], 0).mean(axis=0)
            mask = mean * cv2.resize(mask, mean.shape[::-1])
        mask = cv2.resize(mask, self.view.size) - mask.min()
        return np.asarray(np.clip(mask / (np.percentile(mask, 99.5) or 1), 0, 1))
