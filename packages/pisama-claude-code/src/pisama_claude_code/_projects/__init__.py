"""Which folders are one project: a repository with its worktrees and checkouts."""
