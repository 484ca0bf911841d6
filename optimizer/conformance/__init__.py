"""`annopt annotation test`: meanings beside the real routines, on generated arguments."""
