"""`python -m binormal_ml` is the `binormal-ml` command."""

from binormal_ml.cli import main

if __name__ == "__main__":
    main()
