from enface.cli.main import main

main()
