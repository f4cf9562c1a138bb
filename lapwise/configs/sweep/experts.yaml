# What a route follower inherits from its expert: the gap that it keeps, and what it does at lights.
recipes: [navigator]
common:
  data: {towns: {frames: 100000, towns: 30}}
  training: {epochs: 2, batches_per_epoch: 1500, validation_frames: 500}
  dagger: {frames: 10000, after_epochs: [1]}
variants:
  student 2.5 m obey: {data: {towns: {expert: {gap_m: 2.5}}}}
  student 4 m obey: {}
  student 4 m ignore: {data: {towns: {expert: {lights: ignore}}}}
  student 4 m all green: {data: {towns: {lights: green}}}
benchmark:
  circuits: ["town:0"]
  routes: random:30
  repetitions: 1
  brains:
    - {brain: expert, name: expert 2.5 m obey, parameters: {gap_m: 2.5}}
    - {brain: expert, name: expert 4 m obey}
    - {brain: expert, name: expert 4 m ignore, parameters: {lights: ignore}}
