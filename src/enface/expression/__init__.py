"""What a face does: its eyes, brows and lips in detail, its expression and gaze, and where its head is."""
