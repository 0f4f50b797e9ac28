"""Live data: what comes with the request, the clock, and the sources that the settings declare."""
