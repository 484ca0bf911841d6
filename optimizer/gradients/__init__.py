"""`annopt grad`: reverse-mode gradients, derived on the IR and sent through the pipeline."""
