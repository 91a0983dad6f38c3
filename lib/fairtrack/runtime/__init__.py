"""Where work runs: sessions, the choice of engine, the fan-out of fits, and GPUs."""
