"""Readers, recording, splitting, balancing and augmentation."""
