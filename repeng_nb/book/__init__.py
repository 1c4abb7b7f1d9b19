"""Executing the chapters with papermill, and building them into a Jupyter Book."""
