"""The parts of command_costs.py."""
