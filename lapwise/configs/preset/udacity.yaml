# The commonest Udacity PilotNet: rows 60-134, blurred, in YUV, divided by 255.
view: {frame_size: [320, 160], rows: [60, 135], blur: 3, colour: yuv}
normalisation: unit
controls: udacity
outputs: {steering: [0, 1]}
