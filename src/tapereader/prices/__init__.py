"""From files and vendors to checked, adjusted bars."""
