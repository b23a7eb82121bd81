"""Whole pages and notebook cells, and their addresses."""
