"""Detection and landmarks: photo -> Face."""
