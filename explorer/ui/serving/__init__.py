"""The server: its address, login and upkeep."""
