"""Loop patterns and their recipes, as YAML."""
