"""Which commands lose data.

`commands` lists what is looked at and `rules` the kinds of loss. `suspect` spares most lines a
parse. `judge` hands each remaining command, as a `Scene`, to the checks in the other modules.
"""
