"""Read a Bash script without running it: a script in, the commands that it would run out."""
