# What its brain_f1_keras_opencv_dataset.py does.
extends: jderobot-2021
outputs: {v: [6.5, 24], w: [-7.1, 7.1]}
