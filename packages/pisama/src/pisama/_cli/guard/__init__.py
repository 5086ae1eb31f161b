"""`pisama guard`: the guard in Claude Code, Codex and Gemini CLI."""

import typer

from pisama._cli.guard import decisions, hooks, policy

app = typer.Typer(
    name="guard", help="Guard Claude Code, Codex or Gemini CLI as it works.", no_args_is_help=True
)
app.command()(hooks.install)
app.command()(hooks.uninstall)
app.command()(hooks.status)
app.command()(decisions.log)
app.command(context_settings=policy.TAKES_A_COMMAND)(policy.test)
app.command()(decisions.allow)
app.command()(policy.trust)
