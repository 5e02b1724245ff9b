from proofgauge.cli import main

main()
