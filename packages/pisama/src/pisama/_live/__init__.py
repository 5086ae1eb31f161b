"""The live engine: an event goes in, a decision comes out. It knows no host."""
