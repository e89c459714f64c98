from sublink.cli import main

main()
