"""`pisama guard`: the guard in Claude Code, Codex and Gemini CLI."""

import typer

app = typer.Typer(
    name="guard", help="Guard Claude Code, Codex or Gemini CLI as it works.", no_args_is_help=True
)
