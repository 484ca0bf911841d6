"""What library routines mean, as YAML."""
