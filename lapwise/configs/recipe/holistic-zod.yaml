# The holistic recipe for ZOD's front camera. Give it the dataset with --data.
extends: holistic
data: {fleet: null}
view: {frame_size: [3848, 2168], rows: [800, 1760], size: [192, 48]}
