"""Effects, liveness, footprints, dependences and assumptions."""
