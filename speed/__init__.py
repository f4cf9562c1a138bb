"""Times Lapwise beside what it replaces. Run it with `make speed`, on a quiet machine."""
