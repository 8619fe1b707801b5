"""Code named in settings: a built-in's name, `file.py:object` or `package.module:object`."""
