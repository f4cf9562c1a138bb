"""Runs one brain of an experiment with Behavior Metrics' own classes, as its GUI or its script mode would.

It runs in the host's Python and folder, and prints the host's results as JSON. It leaves `driver_gazebo.py` alone,
because that kills processes by name.

    python real_host_run.py EXPERIMENT.yml gui|BRAIN_INDEX
"""

import json
import math
import os
import sys
import time

sys.path.insert(0, ".")
sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))  # The host's threads never end.

from pilot_gazebo import PilotGazebo
from utils.configuration import Config
from utils.controller_gazebo import ControllerGazebo

config, controller = Config(sys.argv[1]), ControllerGazebo()
index = None if sys.argv[2] == "gui" else int(sys.argv[2])
pilot = PilotGazebo(config, controller, config.brain_path if index is None else config.brain_path[index])
pilot.daemon = True
pilot.start()
controller.pause_gazebo_simulation()
if index is None:
    controller.record_metrics(config.stats_perfect_lap, config.stats_out)
else:
    controller.initialize_robot()
    config.current_world = config.current_world[0]
    controller.reload_brain(config.brain_path[index], model=config.experiment_model[index])
    counters = {"world_counter": 0, "brain_counter": index, "repetition_counter": 0}
    controller.record_metrics(config.stats_perfect_lap[0], config.stats_out, **counters)
time.sleep(3)  # For `rosbag record` to subscribe.
controller.unpause_gazebo_simulation()
time.sleep(2)

driven, place, deadline = 0, None, time.time() + 90
while driven < 440 and time.time() < deadline:
    pose = pilot.sensors.get_pose3d("pose3d_0").getPose3d()
    driven, place = driven + (math.dist(place, (pose.x, pose.y)) if place else 0), (pose.x, pose.y)
    time.sleep(0.05)
controller.stop_recording_metrics()
print(json.dumps({"metrics": controller.experiment_metrics, "bag": controller.experiment_metrics_filename}), flush=True)
os._exit(0)
