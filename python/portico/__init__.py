"""The parts of Portico that are written in Python."""
