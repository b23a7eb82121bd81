"""Lecture files, and presenting their scenes."""
