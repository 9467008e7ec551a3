from patience_agents.commands.main import main

main()
