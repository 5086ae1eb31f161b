import gc
import weakref

from pisama._shell.walk import Walk


def test_a_walk_is_freed_without_the_garbage_collector():
    """A walk can hold a whole trace, from which it reads scripts."""
    gc.disable()
    try:
        walk = Walk('for f in a b; do rm "$f" `pwd`/{x,y} ${DIR:-out}; done')
        assert walk.commands
        reference = weakref.ref(walk)
        del walk
        assert reference() is None
    finally:
        gc.enable()
