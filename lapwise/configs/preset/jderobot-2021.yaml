# What Behavior Metrics' brain_f1_keras.py does with a model.
view: {rows: [240, 480]}
normalisation: imagenet
outputs: {v: [0, 13], w: [-3, 3]}
