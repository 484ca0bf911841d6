"""The web server and the page of `annopt gui`. They only show what `optimizer.Workbench` does."""
