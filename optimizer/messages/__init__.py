"""Changes to the communication between ranks. They are made in the text, before any region is looked for."""
