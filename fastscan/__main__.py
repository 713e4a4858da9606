from fastscan.cli import main

main()
