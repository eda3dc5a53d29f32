"""One module for each command, holding a function of the same name. `import` is a keyword, so it is `import_`.

All are imported at every start, so each imports NumPy and everything heavier inside its function.
"""
