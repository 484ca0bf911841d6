"""Which code a run is about: the configuration, globs, suppression comments and profiles."""
