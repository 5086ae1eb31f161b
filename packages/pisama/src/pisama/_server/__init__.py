"""The HTTP service behind `pisama serve`."""
