"""`python -m stook_server` is the `stook` command."""

import sys

from stook_server.cli import main

if __name__ == "__main__":
    sys.exit(main())
