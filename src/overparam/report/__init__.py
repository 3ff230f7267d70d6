"""Self-contained HTML pages, and the diagnosis in words."""
