"""`--shadow`: a checking build, in which each region runs both of its branches."""
