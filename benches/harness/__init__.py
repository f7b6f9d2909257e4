"""The parts of `peers.py`: frames, the product, its peers and limits, and the table's rows."""
