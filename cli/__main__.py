from reviewflow.cli.app import main

main()
