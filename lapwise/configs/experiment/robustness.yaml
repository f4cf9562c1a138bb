# One lap in each condition. A lap that takes over twice the usual time counts as a failure.
brains: [pilotnet, deepest-lstm]
circuits: [simple_circuit]
repetitions: 5
timeout: 75
conditions:
  standard: {}
  reversed: {reverse: true}
  random start: {random_start: true}
  white line: {look: white_line}
  no line: {look: no_line}
  no walls: {look: no_walls}
  no line or walls: {look: no_line_no_walls}
  white road: {look: white_road}
  white road without a line: {look: white_road_no_line}
  rain: {transform: rain}
  night: {transform: night}
  shadow: {transform: shadow}
  snow: {transform: snow}
  fog: {transform: fog}
  sun flare: {transform: sunflare}
  daytime: {transform: daytime}
  affine: {transform: affine}
  camera 0.2 m left: {camera_shift_m: 0.2}
  camera 0.1 m higher: {camera_raise_m: 0.1}
  camera 0.05 rad down: {camera_pitch_rad: 0.05}
  camera 0.05 rad up: {camera_pitch_rad: -0.05}
  pixel noise 30: {pixel_noise: 30}
  50% dropped: {dropped_frames: 0.5}
  20% blacked out: {blacked_out_frames: 0.2}
  50% blacked out: {blacked_out_frames: 0.5}
  latency 100 ms: {latency_ms: 100}
  latency 200 ms: {latency_ms: 200}
  control every 200 ms: {pilot_ms: 200}
