"""Networks, the brain file and the runtime that drives with it."""
