"""The dialogs for sharing a run and for studies."""
