# Each run lasts a fixed time, so completed distance compares speed. The first lap gives the lap time.
brains: [pilotnet, deepest-lstm]
circuits:
  - {circuit: simple_circuit, seconds: 200}
  - {circuit: many_curves, seconds: 250}
  - {circuit: montmelo_line, seconds: 200}
repetitions: 5
