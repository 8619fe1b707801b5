"""What writes the generated pages. It is not part of the installed package."""
