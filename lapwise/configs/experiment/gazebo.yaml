# One lap of each of Behavior Metrics' circuits in real Gazebo, by each shipped brain.
simulator: gazebo
brains: [pilotnet, deepest-lstm, racer]
circuits: [simple_circuit, many_curves, montmelo_line, montreal_line, nurburgring_line]
repetitions: 1
