"""What is known of a project as a whole: who defines what, who includes what, and what earlier runs found."""
