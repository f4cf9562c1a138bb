# The udacity recipe for a Donkeycar tub, which has one 160x120 camera.
extends: udacity
data: {least_speed: null, side_camera_offset: null}
view: {frame_size: [160, 120], rows: [40, 120], blur: 0, size: [160, 80], interpolation: linear}
outputs:
  throttle: {weight: 0.3}
