"""Whether sources bear a text out. `verdict.judge` is the way in."""
