from gatui.cli import main

main()
