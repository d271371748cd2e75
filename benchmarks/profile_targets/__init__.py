"""The programs on which profiles.py scores `weir profile`."""
