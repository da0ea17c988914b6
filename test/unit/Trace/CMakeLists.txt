# No unit tests yet.
