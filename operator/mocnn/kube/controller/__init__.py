"""The operator process: it watches resources, takes passes over them, and reports."""
