"""Federated learning with Flower: one brain, trained by many vehicles that each keep their own data."""
