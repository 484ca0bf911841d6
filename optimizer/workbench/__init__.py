"""What `annopt gui` does, without a page or a server: browse, steer, see, act and annotate."""
