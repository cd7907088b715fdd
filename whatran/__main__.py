"""`python -m whatran`."""

from whatran.shadows import refuse_shadows

if __name__ == "__main__":
    refuse_shadows("tracer", "indexer", "renderers")  # `-m` puts the working directory first on the path
    from whatran.cli import main

    main()
