"""The web page and the HTTP API: a thin shell over the library."""
