"""Trains the Keras networks on a CPU, with the same arithmetic and several times less of it."""
