"""`python -m grasp_cli` is `grasp`."""

from grasp_cli.main import main

raise SystemExit(main())
