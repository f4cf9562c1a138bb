"""Drives one route with Behavior Metrics' own CARLA pilot, sensors and motors, over ROS, in the host's Python.

In CARLA's place is a town that the test serves on loopback. It prints how the route ended as JSON.

    python real_carla_run.py EXPERIMENT.yml PORT
"""

import json
import os
import sys
import time
from types import ModuleType, SimpleNamespace
from xmlrpc.client import ServerProxy

sys.path.insert(0, ".")
sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))  # The host's threads never end.

import carla
import rospy
from carla_stand_in import client_for
from genpy.dynamic import generate_dynamic
from sensor_msgs.msg import Image

MESSAGES = {
    "CarlaControl": "int8 command",
    "CarlaEgoVehicleControl": "float32 throttle\nfloat32 steer\nfloat32 brake\nbool hand_brake\nbool reverse\n"
    "int32 gear\nbool manual_gear_shift",
}
messages = sys.modules["carla_msgs.msg"] = sys.modules["carla_msgs"] = ModuleType("carla_msgs.msg")
for name, fields in MESSAGES.items():
    setattr(messages, name, generate_dynamic(f"carla_msgs/{name}", fields)[f"carla_msgs/{name}"])

from pilot_carla import PilotCarla
from utils.configuration import Config

town = ServerProxy(f"http://127.0.0.1:{sys.argv[2]}", use_builtin_types=True)
route, pedals = town.route(), [0.0, 0.0, 1.0]
state = town.step(*pedals)
carla.Client = client_for(route["opendrive"], lambda: state)


def tick():
    state.update(town.step(*pedals))
    for publisher, pixels in zip(cameras, state["frames"], strict=True):
        image = Image(height=200, width=288, encoding="rgb8", step=3 * 288, data=pixels)
        image.header.stamp = rospy.Time.from_sec(state["seconds"])
        publisher.publish(image)


def hear(control):
    pedals[:] = control.throttle, control.steer, control.brake


config = Config(sys.argv[1])
config.brain_kwargs["Route"] = route["turns"]
controller = SimpleNamespace(set_pilot=id, update_frame=lambda *_: None, world=SimpleNamespace(tick=tick))
pilot = PilotCarla(config, controller, config.brain_path[0], experiment_model=config.experiment_model[0])
cameras = [
    rospy.Publisher(f"/carla/ego_vehicle/{name}_front/image", Image, queue_size=1)
    for name in ("rgb", "semantic_segmentation")
]
rospy.Subscriber("/carla/ego_vehicle/vehicle_control_cmd", messages.CarlaEgoVehicleControl, hear)
brain = pilot.brains.active_brain
brain.target_point = tuple(route["target"])
pilot.daemon = True
pilot.start()
pilot.play()
while not brain.termination_code and state["seconds"] < 200:
    time.sleep(0.1)
print(json.dumps({"code": brain.termination_code, "cycles": len(brain.inference_times)}), flush=True)
os._exit(0)
