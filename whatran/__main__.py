"""`python -m whatran`."""

from whatran.shadows import PACKAGES, refuse_shadows

if __name__ == "__main__":
    refuse_shadows(*PACKAGES)  # `-m` puts the working directory first on the path
    from whatran.cli import main

    main()
