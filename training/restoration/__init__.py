"""Training the network that restores the front of a face that was seen from the side."""
