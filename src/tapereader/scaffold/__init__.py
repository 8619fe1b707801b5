"""Making a new study folder."""
