"""A module for each dataset format. Each has `NAMES`, the patterns of its log's file name, and `read`."""
