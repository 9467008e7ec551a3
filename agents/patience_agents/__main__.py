from patience_agents.cli.main import main

main()
