"""Each section is a function that returns a `Section`, or None where it has nothing to say.

`page.py` lists them in order.
"""
