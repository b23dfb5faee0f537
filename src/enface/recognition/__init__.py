"""The recognition methods: Faces -> templates -> scores."""
