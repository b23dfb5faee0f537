"""Whole jobs, as the command line and the web page offer them."""
