"""Styles, controls, and the line to the browser."""
