"""The parts of links.py: one module for each tool, and the method that compares them."""
