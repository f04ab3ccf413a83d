"""`python -m webhook` is the `nova-admission` command."""

from webhook.cli.main import main

if __name__ == "__main__":
    main()
