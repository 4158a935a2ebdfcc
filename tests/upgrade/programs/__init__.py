"""Programs written against the release, and run by its Python.

They may import only what the release installed. If a change makes one fail, it would break other
people's programs too: mend the product, and leave the program as it is.
"""
