"""The built-in studies, one to a module. A module docstring's first line is what `list` shows."""
