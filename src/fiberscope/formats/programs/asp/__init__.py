"""NeurASP programs. Start at `translation.py`: clingo grounds the program, and the ground rules become a circuit."""
