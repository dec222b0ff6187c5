# The rigs' compiled parts.
