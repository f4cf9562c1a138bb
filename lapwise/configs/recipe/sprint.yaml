# A first brain within a minute: the racer's network behind the default expert, on the standard look alone.
extends: racer
data:
  simulator:
    frames: 30000
    circuits: 100
    looks: {}
    perturbation: {}
    expert: {}
    expert_without_line: null
outputs:
  v: {range: [0, 13]}
  w: {range: [-3, 3]}
network: {last_commands: 0}
training: {batch_size: 64, epochs: 1, batches_per_epoch: 1400, validation_frames: 500, validation_laps: 0}
dagger: null
