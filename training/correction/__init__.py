"""Training the network that corrects the fitted surface of a face that was seen from the side."""
