"""Lets `python -m mocnn` stand for the command."""

from mocnn.cli import main

main(prog_name="mocnn")
