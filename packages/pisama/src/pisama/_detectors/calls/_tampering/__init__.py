"""What `guard_tampering` needs to tell a change to the guard from other work."""
