"""`python -m whatran`."""

from whatran.cli import main

if __name__ == "__main__":
    main()
