"""What to hold next, the orders that get there, and how published signals then fared."""
