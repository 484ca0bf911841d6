"""What pages show: highlighted source, and pictures of a region."""
