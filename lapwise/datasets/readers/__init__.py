"""A module for each format. Every module here is used.

Each has `NAMES`, the patterns of its logs' file names, and `read`, which gives a `Recording`. It may have `is_log`,
where such a name is not proof enough, and `could_be`, for a file of another name that the user has pointed at.
"""
