"""A scene as one HTML file, which replays its runs with no server."""
