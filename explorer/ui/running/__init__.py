"""A visit's settings and runs, and their share of the machine. Nothing here knows of widgets."""
