from patience_agents.cli import main

main()
