"""The plots, sidebar and toolbar of a lab."""
