# Four ways to share one simulated fleet's frames among 40 cars, beside training on all of them in one place.
recipe: holistic
partitions: [random, road_condition, geographic, even]
clients: 40
federation: {rounds: 40, clients_per_round: 10, local_epochs: 10}
regions: {}
